# Measures the elapsed time, memory use and false positives of --check. The host's clocks must be
# correct.
package Bench::Check;

use strict;
use warnings;

use BenchTools qw(compute_median print_metric check_at_most check_at_least time_command time_program
  run_with_busy_loops get_first_cpu);
use Carp       qw(croak);
use JSON::PP   qw(decode_json);
use List::Util qw(max min);
use Program    qw(run_program_json start_program wait_for_program get_program_command find_rows
  find_row get_row);

# Only the sampling duration is reduced, so that 1,000 runs take minutes. Every check still runs.
my @SHORT_ARGUMENTS    = qw(--check -d 30ms --format=json);
my $RUNS_PER_CONDITION = 336;
my $TIMED_RUNS         = 20;
my $OFFSET_RUNS        = 10;

# Returns at least $RUNS_PER_CONDITION reports. Runs one process concurrently for each element of
# @prefixes, which is an array of arguments to prepend to the command.
sub collect_check_reports {
    my @prefixes = @_;
    my @reports;
    while (@reports < $RUNS_PER_CONDITION) {
        my @processes =
          map { start_program({ command => [ @{$_}, get_program_command() ] }, @SHORT_ARGUMENTS) }
          @prefixes;
        push @reports, map { decode_json(wait_for_program($_)->{stdout}) } @processes;
    }
    return @reports;
}

# Returns whether --check detects a clock offset of $ns on $cpu relative to $base_cpu.
sub is_offset_detected {
    my ($ns, $base_cpu, $cpu) = @_;
    my %env = (
        LD_PRELOAD  => "$ENV{BUILD}/t/fake/libfake_clocks.so",
        FAKE_CLOCKS => "step clocks=system cpu=$cpu size=$ns",
    );
    my $report = run_program_json({ env => \%env }, qw(--check -d 1ms), "--cpu=$base_cpu")->{json};
    my $check  = get_row($report->{cross_cpu}, clock => 'system');
    return
         $check->{status} eq 'fail'
      && $check->{offset_ns}[0] <= $ns
      && $ns <= $check->{offset_ns}[1];
}

sub print_false_positives {
    my ($condition, @reports) = @_;
    my @findings = map { @{ $_->{findings} } } @reports;
    my @false_positives =
      grep { $_->{severity} eq 'fail' || $_->{id} =~ /^(?:jump|rate)$/ } @findings;
    my @warnings   = grep { $_->{severity} eq 'warn' } @findings;
    my $skip_count = grep { find_row($_->{cross_cpu}, status => 'skip') } @reports;

    check_at_most("$condition: false fail, jump or rate in " . @reports,
        '%d', scalar @false_positives, 0);
    print_metric("$condition: warnings, runs with a cross-CPU skip",
        '%d, %d', scalar @warnings, $skip_count);
    print_metric($_->{id}, '%s', $_->{message}) for @false_positives;
    my %messages_by_id;
    push @{ $messages_by_id{ $_->{id} } }, $_->{message} for @warnings;
    print_metric(
        "$condition: $_",
        '%d, first: %s',
        scalar @{ $messages_by_id{$_} },
        $messages_by_id{$_}[0]
    ) for sort keys %messages_by_id;
    return;
}

# Returns the peak RSS in kB of a scripted --check of $duration with a backward step every 1 ms.
# Each read takes 20 us of scripted time, so that ten minutes pass in seconds. Address space
# randomization is disabled, because it adds noise to the RSS.
sub measure_soak_rss_kb {
    my ($duration) = @_;
    local $ENV{FAKE_CLOCKS} = 'slow size=2e4; step clocks=system at=1e8 every=1e6 size=-5e5';
    my $result = time_command('setarch', '-R', "$ENV{BUILD}/t/fake/scripted", '--check', '-d',
        $duration, '--format=json');
    my $system = get_row(decode_json($result->{stdout})->{clocks}, name => 'system');
    croak "a soak of $duration has no backward step" if !$system->{backward_count};
    return 1024 * $result->{peak_rss_mb};
}

# The peak RSS of identical runs varies, so the limit is the highest of several short runs.
sub check_soak_memory {
    my @short_kb = map { measure_soak_rss_kb('1s') } 1 .. 9;
    print_metric('peak RSS of a 1 s soak: minimum, maximum',
        '%d kB, %d kB', min(@short_kb), max(@short_kb));
    check_at_most(
        'peak RSS of a 10 min soak: median',
        '%d kB', compute_median(map { measure_soak_rss_kb('10min') } 1 .. 3),
        max(@short_kb)
    );
    return;
}

sub run_benchmark {
    my @idle_reports = map { time_program('--check') } 1 .. $TIMED_RUNS;
    my @cpus         = @{ $idle_reports[0]{cross_cpu}[0]{cpus} };
    my $cpu_count    = @cpus;
    my @fio_results  = map { time_command('fio', '--cpuclock-test') } 1 .. 5;

    check_at_most('maximum elapsed time',
        '%.2f s', max(map { $_->{elapsed_seconds} } @idle_reports), 0.5);
    for my $clock (map { $_->{clock} } find_rows($idle_reports[0]{cross_cpu}, status => 'pass')) {
        my @bounds =
          map { get_row($_->{cross_cpu}, clock => $clock)->{skew_bound_ns} // () } @idle_reports;
        print_metric(
            "cross-CPU skew bound, $clock: median, maximum",
            '%.0f ns, %.0f ns',
            compute_median(@bounds), max(@bounds)
        );
    }
    print_metric('fio --cpuclock-test: mismatches in 5 runs',
        '%s', join ', ',
        map { "$_->{stdout}$_->{stderr}" =~ /Failed: (\d+)/ ? $1 : 0 } @fio_results);
    print_metric('elapsed time of the cross-CPU check for 256 CPUs',
        '%.2f s', time_command("$ENV{BUILD}/t/bench/many_cpus")->{stdout})
      if $cpu_count > 1;
    for my $ns ($cpu_count > 1 ? (250, -250) : ()) {
        my $detection_count = grep { is_offset_detected($ns, @cpus) } 1 .. $OFFSET_RUNS;
        check_at_least("detections of a $ns ns offset in $OFFSET_RUNS runs",
            '%d', $detection_count, $OFFSET_RUNS);
    }
    check_soak_memory();
    @cpus = get_first_cpu() if !@cpus;
    print_metric('arguments for counting false positives', '%s', "@SHORT_ARGUMENTS[0 .. 2]");
    print_false_positives('idle', collect_check_reports([]));
    print_false_positives('oversubscribed',
        run_with_busy_loops(sub { collect_check_reports(([]) x (4 * @cpus)) }, (undef) x @cpus));
    print_false_positives('one CPU', collect_check_reports(map { [ 'taskset', '-c', $_ ] } @cpus));
    return;
}

1;
