# Process behaviour: signals, unwritable output, and temporary files.
use strict;
use warnings;

use Environment qw(skip_without_json skip_if_clock_rejected);
use JSON::PP    qw(decode_json);
use POSIX       qw(SIGHUP SIGINT SIGKILL SIGTERM);
use Program     qw(run_program start_program wait_for_program get_program_command write_temp_file
  create_temp_directory get_row);
use Test::More;
use Time::HiRes qw(sleep);

my %SIGNAL_NUMBERS = (HUP => SIGHUP, INT => SIGINT, TERM => SIGTERM);

sub run_and_signal_program {
    my ($signal, @arguments) = @_;
    my $process = start_program(@arguments);
    sleep 1;
    kill $signal, $process->{pid};
    return wait_for_program($process);
}

subtest 'SIGINT prints what was measured' => sub {
    my $result = run_and_signal_program('INT', '-d', '8h');
    is $result->{signal}, SIGINT, 'terminated by the signal';
    like $result->{stdout}, qr/^System clock source: .*^Interrupted: these results are partial/ms,
      'the text report is marked partial';
};

for my $signal (qw(TERM HUP)) {
    subtest "SIG$signal prints what was measured" => sub {
        skip_without_json();
        my $result = run_and_signal_program($signal, '-d', '1min', '--format=json');
        my $report = decode_json($result->{stdout});
        is $result->{signal}, $SIGNAL_NUMBERS{$signal}, 'terminated by the signal';
        ok $report->{partial}, 'marked as partial';
        cmp_ok get_row($report->{clocks}, name => 'system')->{reads}, '>', 0,
          'the readings are reported';
    };
}

subtest 'a signal that the parent ignored stays ignored' => sub {
    for my $pair ([qw(HUP TERM)], [qw(INT TERM)], [qw(TERM HUP)]) {
        my ($ignored, $handled) = @{$pair};
        my @shell   = ('sh', '-c', qq{trap '' $ignored; exec "\$@"}, 'sh');
        my $process = start_program({ command => [ @shell, get_program_command() ] }, '-d', '8h');
        for my $signal ($ignored, $handled) {
            sleep 1;
            kill $signal, $process->{pid};
        }
        is wait_for_program($process)->{signal}, $SIGNAL_NUMBERS{$handled},
          "SIG$ignored does not terminate it";
    }
};

subtest 'SIGINT interrupts a blocking read' => sub {
    my $pipe = create_temp_directory() . '/pipe';
    POSIX::mkfifo($pipe, oct 600) or die "mkfifo $pipe: $!\n";
    is run_and_signal_program('INT', '--bucket-bench', "--samples=$pipe")->{signal}, SIGINT,
      'terminated by the signal';
};

subtest 'SIGINT interrupts the loading of many reports' => sub {
    skip_without_json();
    my $report = '{"format_version": 1, "mode": "check", "verdict": "pass"}' . q{ } x 16e6;
    my $result = run_and_signal_program('INT', '--compare', (write_temp_file('large', $report)) x 1000);
    is $result->{signal}, SIGINT, 'terminated by the signal';
    like $result->{stdout}, qr/\A\s*Interrupted/, 'no result from a subset of the reports';
};

subtest 'output that cannot be written' => sub {
    plan skip_all => 'needs /dev/full' if !-w '/dev/full';
    for my $arguments (['--help'], [ '-d', '8h' ], [ '--check', '-d', '1ms' ]) {
        my $result = run_program({ stdout => '/dev/full' }, @{$arguments});
        is $result->{status}, 2, "@{$arguments}";
        like $result->{stderr}, qr/could not write to standard output: \w/, 'the error message';
    }
};

subtest 'bad input files' => sub {
    my $unitless_file = write_temp_file('unitless', "1\n2\n");
    my %error_by_file =
      ($unitless_file => qr/line 1: .*--unit/, "$unitless_file.gone" => qr/could not open/);
    for my $file (sort keys %error_by_file) {
        my $result = run_program('--bucket-bench', "--samples=$file");
        is_deeply [ @{$result}{qw(status stdout)} ], [ 2, q{} ], 'status 2 and no output';
        like $result->{stderr}, $error_by_file{$file}, 'the error message';
    }
    like run_program({ stdin => $unitless_file }, '--bucket-bench', '--samples=-', '--unit=ms')
      ->{stdout},
      qr/^2 latencies: min 1[.]00 ms/m, 'with a unit, from stdin';
};

subtest '--io-bench' => sub {
    my $directory = create_temp_directory();
    my $result    = run_program("--io-bench=$directory/missing");
    skip_if_clock_rejected($result);
    like $result->{stderr}, qr/could not use directory .*missing/, 'a missing directory';
    like run_program("--io-bench=/dev/shm", '--file-size=1TB')->{stderr}, qr/not enough free space/,
      'too little space'
      if -w '/dev/shm';
    is run_and_signal_program('KILL', "--io-bench=$directory")->{signal}, SIGKILL, 'killed during the run';
    ok rmdir $directory, 'no temporary file remains after SIGKILL';
};

done_testing;
