# Clock faults injected into the unmodified program with LD_PRELOAD, and faults that Linux can cause.
use strict;
use warnings;

use Environment qw(has_command get_allowed_cpus has_reliable_clocks is_host_idle
  skip_if_clock_rejected);
use Program   qw(run_program run_program_json start_program wait_for_program read_file get_row);
use Scenarios qw(get_scenarios check_scenario);
use Test::More;
use Time::HiRes qw(sleep);

sub preload_library {
    my ($library, $rules) = @_;
    my %env = (
        LD_PRELOAD   => $library,
        FAKE_CLOCKS  => $rules // q{},
        ASAN_OPTIONS => 'verify_asan_link_order=0',
    );
    return { env => \%env };
}

# The faults are added to the real clocks, which must have none of their own. Linux keeps these
# clocksources only while they are stable, and serves them from the vDSO.
sub has_fault_free_clocksource {
    my $path = '/sys/devices/system/clocksource/clocksource0/current_clocksource';
    return has_reliable_clocks() && -r $path && read_file($path) =~ /\A(?:tsc|arch_sys_counter)$/;
}

sub skip_without_fault_free_clocksource {
    plan skip_all => 'needs a fault-free clocksource' if !has_fault_free_clocksource();
    return;
}

my $preload_options = preload_library($ENV{FAKE_CLOCKS_LIBRARY});
my %is_allowed_cpu  = map { $_ => 1 } get_allowed_cpus();

for my $scenario (grep { !$_->{needs_scripted_build} } get_scenarios()) {
  SKIP: {
        skip "$scenario->{name}: needs a fault-free clocksource", 1
          if !has_fault_free_clocksource();
        skip "$scenario->{name}: needs CPUs 0 and 1", 1
          if $scenario->{needs_two_cpus} && !($is_allowed_cpu{0} && $is_allowed_cpu{1});
        skip "$scenario->{name}: needs an idle host and no sanitizer", 1
          if $scenario->{needs_idle_host} && ($ENV{SANITIZED} || !is_host_idle());
        check_scenario($scenario, $preload_options, '--check', '-d', '100ms');
    }
}

subtest 'no benchmark reports measurements from an unusable clock' => sub {
    my %status_by_rules =
      ('freeze' => 1, 'error' => 1, 'coarse size=4e6' => 2, 'freeze at=100e6' => 1);
    for my $rules (sort keys %status_by_rules) {
        for my $mode (qw(--bucket-bench --instr-bench --io-bench)) {
            my $result =
              run_program_json(preload_library($ENV{FAKE_CLOCKS_LIBRARY}, $rules), $mode);
            is $result->{status}, $status_by_rules{$rules}, "$mode under $rules";
            is_deeply [ grep { $result->{json}{$_} } qw(buckets instrumentation io) ], [],
              'no measurements';
        }
    }
};

subtest 'a denied perf_event_open has a reason, and the other models still run' => sub {
    my $result = run_program_json($preload_options, '--instr-bench');
    skip_if_clock_rejected($result);
    my $rows = $result->{json}{instrumentation};
    my $row  = get_row($rows, name => 'wait_event_watchpoint');
    ok !$row->{available} && !defined $row->{ns}, 'no measurement';
    like $row->{reason}, qr/needs /, 'the reason names the requirement';
    ok get_row($rows, name => 'wait_event')->{available}, 'other rows';
};

subtest 'SIGSTOP is a stall' => sub {
    skip_without_fault_free_clocksource();
    my $process = start_program('-d', '2', '--clock=system');
    sleep 0.5;
    kill 'STOP', $process->{pid};
    sleep 0.3;
    kill 'CONT', $process->{pid};
    my $result = wait_for_program($process);
    is $result->{status}, 0, 'not a failure';
    like $result->{stdout},   qr/^warn  stall: /m,        'the stall finding';
    unlike $result->{stdout}, qr/^\w+  (?:jump|rate), /m, 'no jump or rate finding';
};

subtest 'a real busy loop on the same CPU is contention' => sub {
    skip_without_fault_free_clocksource();
    plan skip_all => 'needs taskset' if !has_command('taskset');
    my ($cpu) = get_allowed_cpus();
    my $busy_loop =
      start_program({ command => [ 'taskset', '-c', $cpu, $^X, '-e', "1 while getppid == $$" ] });
    my $result = run_program_json('--check', '--clock=system', "--cpu=$cpu");
    kill 'KILL', $busy_loop->{pid};
    wait_for_program($busy_loop);
    is $result->{status}, 0, 'not a failure';
    is get_row($result->{json}{findings}, id => 'contended')->{severity}, 'note',
      'the contended finding is a note';
};

subtest 'PR_SET_TSC' => sub {
    plan skip_all => "ASan's own allocator reads the clock" if $ENV{SANITIZED};
    my $options = preload_library($ENV{FORBID_TSC_LIBRARY});

    # The library exits with status 77 if prctl fails, whichever program loads it.
    plan skip_all => 'the CPU or kernel lacks PR_SET_TSC'
      if (run_program({ %{$options}, command => ['true'] })->{status} // 0) == 77;
    my $result = run_program($options, '--check');
    is $result->{signal}, 0, 'no crash';
    like $result->{stdout}, qr/unavailable, rdtsc: .*SIGSEGV/, 'the reason';
};

done_testing;
