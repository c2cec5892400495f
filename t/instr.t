# --instr-bench, on the host's clocks. Also runs under emulation.
use strict;
use warnings;

use Environment qw(is_linux_build has_command get_allowed_cpus);
use Program     qw(get_program_command get_row);
use Reports     qw(run_text_report run_json_report assert_nonempty find_rows_outside_interval);
use Test::More;

subtest '--instr-bench' => sub {
    my $text = run_text_report('--instr-bench');
    like $text, qr/^$_ +[-<]?\d/m, $_
      for qw(io_timing node_analyze node_usage_stack wait_event histogram_own);
    like $text, qr/^$_ +(?:\d|unavailable)/m, $_
      for qw(histogram_cold histogram_shared), map { "wait_event_$_" } qw(usdt uprobe watchpoint);
    unlike $text, qr/range +cycles/, 'without the ranges';
};

subtest '--instr-bench --verbose' => sub {
    like run_text_report('--instr-bench', '--verbose'), qr/^io_timing, system +\S+ +\S+ to /m,
      'a range';
};

subtest '--instr-bench as JSON' => sub {
    my $rows     = run_json_report('instr-bench', '--instr-bench', '--rate=1e6')->{instrumentation};
    my @measured = assert_nonempty('measured rows', grep { $_->{available} } @{$rows});
    my $io_timing = get_row($rows, name => 'io_timing', clock => 'system');

    is scalar keys %{ { map { $_->{name} => 1 } @{$rows} } }, 16, 'the number of models';
    is_deeply find_rows_outside_interval(\@measured), [], 'each cost is within its range';
    is_deeply [ grep { !defined $_->{ci_cycles}[1] } @measured ], [], 'each has a range in cycles';
    is_deeply [ grep { !defined $_->{stable} } @measured ], [], 'each is marked stable or unstable';
    is_deeply [ grep { !$_->{available} && !$_->{reason} } @{$rows} ], [],
      'each unavailable row has a reason';
    cmp_ok abs($io_timing->{cpu_share} - $io_timing->{ns} / 1000), '<', 1e-6, 'cpu_share';
    for my $row (map { get_row($rows, name => "wait_event_$_") } qw(uprobe watchpoint)) {
        ok $row->{available} ? $row->{traps_counted} == 2 * $row->{events} : $row->{reason},
          "$row->{name}: two traps per event, or a reason";
    }
};

subtest 'io_timing is unavailable, with a reason, if its file cannot be written' => sub {
    plan skip_all => 'needs a native Linux build' if !is_linux_build() || $ENV{EMULATOR};

    # The limit also applies to a redirected stdout, so the report goes through a pipe.
    my @command = ('sh', '-c', '(ulimit -f 1; exec "$@") | cat', 'sh', get_program_command());
    my $text    = run_text_report({ command => \@command }, '--instr-bench');

    like $text, qr/^io_timing +unavailable: could not create or read a file in memory/m,
      'io_timing';
    like $text, qr/^node_timing +-?\d/m, 'other rows';
};

subtest 'counters cannot be shared on one CPU' => sub {
    my ($cpu) = get_allowed_cpus();
    plan skip_all => 'needs Linux and taskset' if !defined $cpu || !has_command('taskset');
    my $report =
      run_json_report('instr-bench',
        { command => [ 'taskset', '-c', $cpu, get_program_command() ] },
        '--instr-bench');
    my $row = get_row($report->{instrumentation}, name => 'histogram_shared');

    ok !$row->{available} && !defined $row->{ns}, 'no measurement';
    like $row->{reason}, qr/\bCPUs?\b/, 'the reason names the CPU count';
};

done_testing;
