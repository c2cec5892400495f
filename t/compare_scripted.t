# --compare on reports of the whole program, run on scripted machines with and without contention.
use strict;
use warnings;

use Program      qw(run_program run_program_json use_scripted_clocks);
use SavedReports qw(write_report get_comparison_text get_outcomes);
use Test::More;

plan skip_all => '--compare excludes the reports of an unoptimised build' if !$ENV{OPTIMISED};

my ($IDLE, $BUSY) = ('0 0', '0 1e18');

# Returns the path of a report. A scripted read takes 40 ns, plus the size of any "slow" rule.
sub save_report {
    my ($rules, $sibling_interval, @arguments) = @_;
    return write_report(
        run_program_json(use_scripted_clocks($rules, FAKE_SMT_SIBLING => $sibling_interval),
            @arguments ? @arguments : ('--check', '-d', '10ms'))->{json}
    );
}

sub get_system_outcome { my @files = @_; return get_outcomes(@files)->{'clock_cost system'} }

my $idle = save_report(q{}, $IDLE);

subtest 'on an uncontended core' => sub {
    my $slower = save_report('slow clocks=system size=4', $IDLE);
    like get_comparison_text($idle, save_report(q{}, $IDLE)), qr/\ANothing changed/,
      'an unchanged machine';
    is get_system_outcome($idle,   $slower), 'higher', 'a clock that is 10% slower';
    is get_system_outcome($slower, $idle),   'lower',  'the reverse';
    is run_program('--compare', '--fail-on=warn', $idle, $slower)->{status}, 1,
      'a script can detect the regression';
};

subtest 'with a busy SMT sibling' => sub {
    my $contended = save_report('slow size=10', $BUSY);
    is get_system_outcome($idle, $contended), 'inconclusive unstable',
      'the contention itself is not a change';
    is run_program('--compare', '--fail-on=warn', $idle, $contended)->{status}, 0,
      'nor a regression';
    is get_system_outcome($contended, save_report('slow size=16', $BUSY)), 'inconclusive unstable',
      'a clock that is 12% slower is not a tie';
    is get_system_outcome($contended, save_report('slow size=110', $BUSY)), 'higher',
      'contention cannot explain a factor of 3';
    like get_comparison_text(save_report('slow size=9', $BUSY), $contended),
      qr/\A(?!.*Nothing changed).*Contention could hide a change/, 'a tie is qualified';
};

subtest 'a lower CPU frequency is not a change' => sub {
    is get_system_outcome($idle, save_report('rate size=250000', $IDLE)), 'inconclusive frequency',
      'the same cycles in 25% more time';
};

subtest 'the TSC becomes unusable' => sub {
    my $text = get_comparison_text($idle, save_report('no_rdtscp', $IDLE));
    like $text, qr/choice of clock changed from the TSC to the system clock/, "PostgreSQL's clock";
    like $text, qr/Lost clocks.*: rdtscp/,                                    'the lost clock';
};

subtest 'the report of each mode is displayed whole, and ties with itself' => sub {
    for my $arguments ([ '-d', '1ms' ], ['--instr-bench']) {
        my $report =
          run_program_json(use_scripted_clocks(q{}), @{$arguments}, '--label=primary')->{json};
        my $path = write_report($report);
        my $text = get_comparison_text($path);
        like $text, qr/label primary/, "@{$arguments}: the label";
        is_deeply [ grep { index($text, $_->{text}) < 0 } @{ $report->{conclusions} } ], [],
          'the conclusions';
        like get_comparison_text($path, $path), qr/\ANothing changed/, 'the comparison';
    }
};

done_testing;
