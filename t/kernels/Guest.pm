# Runs the program in concurrent qemu guests, and returns its JSON reports.
package Guest;

use strict;
use warnings;

use Carp           qw(croak);
use Exporter       qw(import);
use File::Basename qw(dirname);
use IPC::Run       ();
use JSON::PP       qw(decode_json);

our @EXPORT_OK = qw(run_guests);

my $MAX_CONCURRENT_GUESTS = 2;

# Returns the guest's shell script. The "before" commands run as root, and the program as nobody.
sub build_script {
    my ($guest) = @_;
    my $runs = $guest->{runs};
    return join "\n", map {
        (
            "echo '#run $_'",
            $runs->{$_}{before} // (),
            "su nobody -c 'pg_test_timing $runs->{$_}{options} --format=json 2>/dev/null'",
            'echo "#status $?"',
            'wait; true_cost',
        )
    } sort keys %{$runs};
}

sub start_guest {
    my ($guest) = @_;
    local $ENV{SHIFT} = $guest->{shift};
    my @command = (
        dirname(__FILE__) . '/boot.sh', $ENV{PROGRAM},
        $guest->{parameters} // q{},    build_script($guest)
    );
    my $harness = IPC::Run::start(\@command, '>' => \my $output);
    return { harness => $harness, output => \$output };
}

# Waits for $process, and returns the results by run name. Dies if a run of $guest has no result.
sub wait_for_results {
    my ($guest, $process) = @_;
    $process->{harness}->finish or croak "boot.sh failed for guest $guest->{name}";
    my (undef, %output_by_run) = split /^#run (\w+)\n/m, ${ $process->{output} };
    my %results;

    for my $name (sort keys %{ $guest->{runs} }) {
        my ($report, $status, $reference) =
          ($output_by_run{$name} // q{}) =~ /\A(.+)^#status (\d+)\n(.+)/ms
          or croak "guest $guest->{name} has no report for run $name: ${ $process->{output} }";
        $results{$name} = {
            report    => decode_json($report),
            status    => $status,
            reference => decode_json($reference)
        };
    }
    return \%results;
}

# Each of @guests is a hash of name, parameters (for the kernel), shift (see boot.sh) and runs. runs
# maps a run name to options and, optionally, before (shell commands). Calls $callback with each
# guest and a hash from run name to report, status and reference (the output of true_cost).
sub run_guests {
    my ($callback, @guests) = @_;
    my @pending   = @guests;
    my @processes = map { start_guest($_) } splice @pending, 0, $MAX_CONCURRENT_GUESTS;
    for my $guest (@guests) {
        my $results = wait_for_results($guest, shift @processes);
        push @processes, start_guest(shift @pending) if @pending;
        $callback->($guest, $results);
    }
    return;
}

1;
