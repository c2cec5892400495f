# The default run and --check, on the host's clocks. Also runs under emulation.
use strict;
use warnings;

use Environment qw(is_linux_build get_allowed_cpus has_reliable_clocks);
use Program     qw(find_row get_row);
use Reports     qw(run_text_report run_json_report sum_column);
use TAP::Parser;
use Test::More;

subtest 'the default run' => sub {
    my $text      = run_text_report('-d', '50ms');
    my $average   = qr/Average loop time including overhead: (?:\d+[.]\d\d ns|not measured)\n/;
    my $columns   = qr/   % of total  running %      count\n/;
    my $row       = qr/[ \d]{19}   [ \d]{5}[.]\d{4} [ \d]{5}[.]\d{4} [ \d]{10}\n/;
    my $histogram = qr/Histogram of timing durations:\n {14}<= ns$columns$row+\n/;
    my $exact_durations = qr/Observed timing durations up to 99[.]9900%:\n {17}ns$columns/;
    my $block           = qr/$average$histogram$exact_durations$row*(?:[.]{3}\n)?$row\n/;
    my $header          = qr/Testing timing overhead for 0[.]05 seconds[.]\n\n/;
    my $run_length      = qr/With \d clocks? to test, the whole run takes about [\d.]+ s[.]\n\n/;

    like $text, qr/\A$header${run_length}System clock source: .+\n$block/, "PostgreSQL's block";
    is scalar(() = $text =~ /^Per loop time including overhead: /mg), 1, 'one per loop time';
    like $text, qr/^\Q$_\E: /m, "advice on $_"
      for 'track_io_timing', 'EXPLAIN ANALYZE', 'timing_clock_source';
    like $text, qr/^$_ +[\d.]+ /m, "a cost for $_" for split q{ }, $ENV{EXPECTED_CLOCKS} // q{};
    like $text, qr/^$_ +unavailable: /m, "no $_"   for split q{ }, $ENV{MISSING_CLOCKS}  // q{};
};

subtest '--check is valid TAP' => sub {
    my $tap    = run_text_report('--check', '--clock=all', '-d', '5ms', '--format=tap');
    my $parser = TAP::Parser->new({ tap => $tap });
    $parser->run;
    is_deeply [ $parser->parse_errors ], [], 'no parse errors';
    ok $parser->is_good_plan, 'the test count matches the plan';
    like $tap, qr/^ok \d+ - buckets: \d+ functions verified/m, 'the bucket functions agree';
};

subtest 'the default run as JSON' => sub {
    my $report         = run_json_report('default', '-d', '20ms', '--clock=system,REALTIME');
    my @sampled_clocks = grep { $_->{reads} } @{ $report->{clocks} };
    is_deeply [ map { $_->{name} } @sampled_clocks ], [qw(system realtime)],
      'the selected clocks are sampled';
    is sum_column($_->{histogram}, 'count'), $_->{reads}, 'the histogram counts sum to reads'
      for @sampled_clocks;
};

# Asserts the result that the CPU count requires, or the evidence for a host-dependent one.
sub check_cross_cpu {
    my ($report) = @_;
    my $row      = get_row($report->{cross_cpu}, clock => 'system');
    my @cpus     = get_allowed_cpus();

    if (is_linux_build() && @cpus == 1) {
        return like "$row->{status}: $row->{reason}", qr/\Askip: .*only one CPU/, 'one CPU';
    }
    if ($row->{status} eq 'skip') {
        my $allowed_reason = is_linux_build() ? qr/too busy|could hide/ : qr/busy|hide|pin|one CPU/;
        return like $row->{reason}, $allowed_reason,
          'the cross-CPU test is skipped for a valid reason'
          if has_reliable_clocks();
        return ok $row->{reason}, 'the cross-CPU test is skipped with a reason';
    }
    my $finding = find_row($report->{findings}, id => 'cross_cpu', clock => 'system');
    is $row->{status}, $finding ? 'fail' : 'pass', 'the cross-CPU status matches the findings';
    is_deeply $row->{cpus}, \@cpus, 'every allowed CPU is tested' if is_linux_build();
    return;
}

subtest '--check as JSON' => sub {
    my $report = run_json_report('check', '--check', '-d', '20ms');
    check_cross_cpu($report);
    is get_row($report->{checks}, name => 'buckets')->{status}, 'pass',
      'the bucket functions agree';
};

done_testing;
