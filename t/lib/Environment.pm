# Decides which tests may be skipped, from the build settings and the host. The program under test
# is never consulted, so a broken program cannot disable its own tests.
package Environment;

use strict;
use warnings;
use feature qw(state);

use Exporter   qw(import);
use IPC::Cmd   qw(can_run);
use List::Util qw(min);
use Program    qw(read_file run_program);
use Test::More;
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC CLOCK_PROCESS_CPUTIME_ID);

our @EXPORT_OK = qw(is_emulated is_linux_build has_command get_allowed_cpus has_reliable_clocks
  is_host_idle get_postgres_include_directory skip_without_json skip_if_clock_rejected);

# Half of the coarsest resolution that the benchmarks accept.
my $MAX_RESOLUTION_SECONDS = 5e-6;

# A cross build that the host CPU runs directly has the wrapper "env".
sub is_emulated    { return ($ENV{EMULATOR}    // q{}) !~ /\A(?:env)?\z/ }
sub is_linux_build { return ($ENV{HOST_SYSTEM} // q{}) eq 'linux' }
sub has_command    { my ($name) = @_; return defined can_run($name) }

# Returns the CPU numbers in this process's affinity mask, or an empty list outside Linux.
sub get_allowed_cpus {
    return if !-r '/proc/self/status';
    my ($ranges) = read_file('/proc/self/status') =~ /^Cpus_allowed_list:\s*(\S+)/m or return;
    return map { /(\d+)-(\d+)/ ? $1 .. $2 : $_ } split /,/, $ranges;
}

# Returns the directory that contains postgres.h, or undef.
sub get_postgres_include_directory {
    my ($directory) = grep { -e "$_/postgres.h" }
      map { split /\n/, run_program({ command => [ $_, '--includedir-server' ] })->{stdout} }
      grep { has_command($_) } 'pg_config';
    return $directory;
}

# Returns the smallest nonzero difference between consecutive CLOCK_MONOTONIC readings, in seconds.
# It is negative if the clock went backwards, and undef if the clock did not advance.
sub measure_clock_resolution {
    my @readings = map { clock_gettime(CLOCK_MONOTONIC) } 0 .. 10_000;
    return min grep { $_ != 0 } map { $readings[$_] - $readings[ $_ - 1 ] } 1 .. $#readings;
}

# Set UNRELIABLE_CLOCKS=1 on a host with a clock fault that this measurement does not detect.
sub has_reliable_clocks {
    state $resolution = measure_clock_resolution() // 0;
    return !$ENV{UNRELIABLE_CLOCKS} && $resolution > 0 && $resolution <= $MAX_RESOLUTION_SECONDS;
}

# Returns whether a busy loop of 0.2 s of CPU time gets at least 98% of a CPU.
sub is_host_idle {
    my $cpu_seconds  = 0.2;
    my $start_time   = clock_gettime(CLOCK_MONOTONIC);
    my $end_cpu_time = clock_gettime(CLOCK_PROCESS_CPUTIME_ID) + $cpu_seconds;
    1 while clock_gettime(CLOCK_PROCESS_CPUTIME_ID) < $end_cpu_time;
    return $cpu_seconds >= 0.98 * (clock_gettime(CLOCK_MONOTONIC) - $start_time);
}

# Skips the current subtest in a build without Jansson.
sub skip_without_json {
    plan skip_all => 'this build has no JSON support' if !$ENV{HAS_JSON};
    return;
}

# Skips the current subtest if the environment can make the system clock too slow or coarse for a
# benchmark, and $result is exactly that error. Call it before the subtest's first assertion.
sub skip_if_clock_rejected {
    my ($result) = @_;
    return if !is_emulated() && !$ENV{SANITIZED} && has_reliable_clocks();
    plan skip_all => 'the system clock is too slow or coarse for a benchmark in this environment'
      if ($result->{status} // 0) == 2
      && $result->{stderr} =~
      /^pg_test_timing: cannot run benchmark: system clock (?:resolution|read time) is/m;
    return;
}

1;
