# Runs the program under test, whose path is in the PROGRAM environment variable.
package Program;

use strict;
use warnings;

use Carp        qw(croak);
use Exporter    qw(import);
use File::Spec  ();
use File::Temp  qw(tempdir);
use JSON::PP    qw(decode_json);
use Time::HiRes qw(sleep);

BEGIN {
    eval { require IPC::Run; 1 }
      or die "The tests need the Perl module IPC::Run (Debian: libipc-run-perl).\n$@";
}

our @EXPORT_OK = qw(run_program run_program_json start_program wait_for_program wait_for_output
  get_program_command use_scripted_clocks read_file write_temp_file create_temp_directory
  find_rows find_row get_row find_long_lines);

my $TIMEOUT_SECONDS = 120;
my $temp_directory  = tempdir(CLEANUP => 1);
my $process_count   = 0;

sub create_temp_directory { return tempdir(DIR => $temp_directory) }

sub read_file {
    my ($path) = @_;
    open my $file, '<:raw', $path or croak "$path: $!";
    my $content = do { local $/ = undef; <$file> };
    close $file or croak "$path: $!";
    return $content;
}

# Writes $content to the file $name in the temporary directory, and returns its path.
sub write_temp_file {
    my ($name, $content) = @_;
    my $path = "$temp_directory/$name";
    open my $file, '>:raw', $path or croak "$path: $!";
    print {$file} $content;
    close $file or croak "$path: $!";
    return $path;
}

# Returns the command that runs PROGRAM, prefixed with EMULATOR if that is set.
sub get_program_command { return (split(q{ }, $ENV{EMULATOR} // q{}), $ENV{PROGRAM}) }

# Returns the start_program options that run the scripted build with the FAKE_CLOCKS $rules.
sub use_scripted_clocks {
    my ($rules, %env) = @_;
    return { command => [ $ENV{SCRIPTED} ], env => { FAKE_CLOCKS => $rules, %env } };
}

# Starts the program with @arguments. An optional leading hash reference sets command (an array),
# env (a hash), and stdin, stdout and stderr (paths). Dies if the command does not exist.
sub start_program {
    my @arguments   = @_;
    my %options     = ref $arguments[0] ? %{ shift @arguments } : ();
    my @command     = (@{ $options{command} // [ get_program_command() ] }, @arguments);
    my $path_prefix = "$temp_directory/process" . ++$process_count;
    my $timer       = IPC::Run::timeout($TIMEOUT_SECONDS);

    # An ignored signal would stay ignored across exec.
    local @SIG{qw(HUP INT TERM)} = ('DEFAULT') x 3;
    local %ENV = (%ENV, %{ $options{env} // {} });

    # Output goes to files: a full pipe would block the process until wait_for_program is called.
    my $harness = IPC::Run::start(
        \@command,
        '<'  => $options{stdin}  // File::Spec->devnull,
        '>'  => $options{stdout} // "$path_prefix.stdout",
        '2>' => $options{stderr} // "$path_prefix.stderr",
        $timer
    );
    return {
        harness     => $harness,
        pid         => $harness->{KIDS}[0]{PID},
        timer       => $timer,
        command     => \@command,
        path_prefix => $path_prefix,
    };
}

# Returns a hash of stdout, stderr, signal (0 if none) and status (undef after a signal).
# Kills the process and dies if it does not exit within $TIMEOUT_SECONDS of this call.
sub wait_for_program {
    my ($process) = @_;
    my $harness = $process->{harness};

    # IPC::Run polls for the exit at intervals of up to 0.5 s. SIGCHLD interrupts that wait.
    local $SIG{CHLD} = sub { };
    $process->{timer}->start($TIMEOUT_SECONDS);
    if (!eval { $harness->finish; 1 }) {
        my $error = $@;
        $harness->kill_kill(grace => 1);
        croak "@{ $process->{command} }: $error";
    }
    my ($wait_status) = $harness->full_results;
    my $signal        = $wait_status & 127;
    my %result        = (signal => $signal, status => $signal ? undef : $wait_status >> 8);
    for my $stream (qw(stdout stderr)) {
        my $path = "$process->{path_prefix}.$stream";
        $result{$stream} = -e $path ? read_file($path) =~ s/\r\n/\n/gr : q{};
    }
    return \%result;
}

# Waits until the running process's $stream (stdout or stderr) matches $pattern, and returns the
# output so far. Kills the process and dies after $TIMEOUT_SECONDS.
sub wait_for_output {
    my ($process, $stream, $pattern) = @_;
    my $poll_seconds = 0.02;
    for (1 .. $TIMEOUT_SECONDS / $poll_seconds) {
        my $output = read_file("$process->{path_prefix}.$stream");
        return $output if $output =~ $pattern;
        sleep $poll_seconds;
    }
    $process->{harness}->kill_kill(grace => 1);
    croak "@{ $process->{command} }: $stream does not match $pattern";
}

sub run_program { my @arguments = @_; return wait_for_program(start_program(@arguments)) }

# Calls run_program with --format=json, and adds the decoded report under the key json.
sub run_program_json {
    my @arguments = @_;
    my $result    = run_program(@arguments, '--format=json');
    $result->{json} = eval { decode_json($result->{stdout}) }
      or croak "no JSON from @arguments (signal $result->{signal}): $result->{stderr}";
    return $result;
}

# Returns the elements of @{$rows} in which each key of %filter has its given value.
sub find_rows {
    my ($rows, %filter) = @_;
    my @matches = @{ $rows // [] };
    for my $key (keys %filter) {
        @matches = grep { ($_->{$key} // q{}) eq $filter{$key} } @matches;
    }
    return @matches;
}

# Returns the first match of find_rows, or undef.
sub find_row {
    my @arguments = @_;
    my ($row) = find_rows(@arguments);
    return $row;
}

# Returns the first match of find_rows, and dies if there is none.
sub get_row {
    my ($rows, @filter) = @_;
    return find_row($rows, @filter) // croak "no row matches (@filter)";
}

# Returns the lines longer than 80 columns, except the one whose text PostgreSQL defines.
sub find_long_lines {
    my ($text) = @_;
    return [ grep { length > 80 && !/^TSC clock source will/ } split /\n/, $text ];
}

1;
