# Functions shared by the benchmark parts in Bench/.
package BenchTools;

use strict;
use warnings;

use Carp        qw(croak);
use Exporter    qw(import);
use JSON::PP    qw(decode_json);
use Program     qw(run_program start_program wait_for_program get_program_command);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

our @EXPORT_OK = qw(compute_median print_metric check_at_most check_at_least time_command
  time_program run_google_benchmark run_with_busy_loops get_postgres_bin_directory get_first_cpu);

sub compute_median {
    my @values = @_;
    croak 'cannot compute the median of an empty list' if !@values;
    my @sorted = sort { $a <=> $b } @values;
    return ($sorted[ $#sorted / 2 ] + $sorted[ @sorted / 2 ]) / 2;
}

sub print_metric {
    my ($label, $format, @values) = @_;
    return printf "  %-58s $format\n", $label, @values;
}

sub print_target_result {
    my ($label, $value_text, $target_text, $is_met) = @_;
    return print_metric($label, '%-12s %-6s %s', $value_text, $is_met ? 'met' : 'MISSED',
        $target_text);
}

# Prints $value and $limit in $format, and whether $value <= $limit.
sub check_at_most {
    my ($label, $format, $value, $limit) = @_;
    croak "$label: the value is undefined" if !defined $value;
    return print_target_result(
        $label,
        sprintf($format,      $value),
        sprintf("<= $format", $limit),
        $value <= $limit
    );
}

# Prints $value and $limit in $format, and whether $value >= $limit.
sub check_at_least {
    my ($label, $format, $value, $limit) = @_;
    croak "$label: the value is undefined" if !defined $value;
    return print_target_result(
        $label,
        sprintf($format,      $value),
        sprintf(">= $format", $limit),
        $value >= $limit
    );
}

# Returns the run_program result of @command, plus elapsed_seconds and peak_rss_mb.
# Dies if the exit status is above 1.
sub time_command {
    my @command = @_;

    # IPC::Run polls for the exit at intervals of up to 0.5 s. A SIGCHLD handler interrupts the wait.
    local $SIG{CHLD} = sub { };
    my $start_time = clock_gettime(CLOCK_MONOTONIC);
    my $result     = run_program({ command => [ qw(time -f %M), @command ] });

    $result->{elapsed_seconds} = clock_gettime(CLOCK_MONOTONIC) - $start_time;
    croak "@command: $result->{stderr}" if ($result->{status} // 2) > 1;
    $result->{peak_rss_mb} = ($result->{stderr} =~ /(\d+)\n\z/)[0] / 1024;
    return $result;
}

# Returns pg_test_timing's JSON report for @arguments, plus elapsed_seconds and peak_rss_mb.
sub time_program {
    my @arguments = @_;
    my $result    = time_command(get_program_command(), @arguments, '--format=json');
    return { %{ decode_json($result->{stdout}) }, %{$result}{qw(elapsed_seconds peak_rss_mb)} };
}

# Runs the benchmarks in peers.cc that match the regex $filter. Returns a hash with an array of
# result rows for each benchmark name, plus elapsed_seconds.
sub run_google_benchmark {
    my ($filter, @options) = @_;
    my $result =
      time_command('taskset', '-c', get_first_cpu(), "$ENV{BUILD}/peers",
        map { "--benchmark_$_" } "filter=$filter",
        'format=json', @options);
    my %rows = (elapsed_seconds => $result->{elapsed_seconds});

    push @{ $rows{ $_->{name} } }, $_ for @{ decode_json($result->{stdout})->{benchmarks} };
    return \%rows;
}

# Returns the lowest CPU number in this process's affinity mask.
sub get_first_cpu {
    return (run_program({ command => [ qw(taskset -cp), $$ ] })->{stdout} =~ /: (\d+)/)[0];
}

# Returns the results of $callback, called while one busy loop runs for each element of @cpu_lists.
# An element is a CPU list in taskset's syntax, or undef for an unpinned loop.
sub run_with_busy_loops {
    my ($callback, @cpu_lists) = @_;
    my @loop_command = ($^X, '-e', "1 while getppid == $$");
    my @processes =
      map {
        start_program({ command => [ defined $_ ? ('taskset', '-c', $_) : (), @loop_command ] })
      } @cpu_lists;
    my @results = $callback->();

    kill 'KILL', map { $_->{pid} } @processes;
    wait_for_program($_) for @processes;
    return @results;
}

# Returns POSTGRES_BIN if it is set, else the bin directory of Debian's newest PostgreSQL.
sub get_postgres_bin_directory {
    return $ENV{POSTGRES_BIN} // (glob '/usr/lib/postgresql/*/bin')[-1]
      // croak 'PostgreSQL is not in /usr/lib/postgresql; install it or set POSTGRES_BIN';
}

1;
