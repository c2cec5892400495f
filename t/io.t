# --io-bench, on the host's clocks. Also runs under emulation.
use strict;
use warnings;

use Environment qw(is_linux_build has_command get_allowed_cpus skip_without_json
  skip_if_clock_rejected);
use Program qw(run_program run_program_json start_program wait_for_program get_program_command
  use_scripted_clocks create_temp_directory find_row get_row);
use Reports qw(run_text_report run_json_report sum_column);
use Test::More;

subtest '--io-bench' => sub {
    my $directory = create_temp_directory();
    my $text      = run_text_report("--io-bench=$directory", '--file-size=2');

    like $text, qr/^$_ +(?:\d|unavailable)/m, $_ for qw(cached random random_direct fdatasync);
    cmp_ok $text =~ tr/\n//, '<=', 50, 'at most 50 lines';
    unlike $text, qr/by count/, 'without the histograms';
    ok rmdir $directory, 'no temporary file remains';
};

subtest '--io-bench --verbose' => sub {
    my $text =
      run_text_report('--io-bench=' . create_temp_directory(), '--file-size=1', '--verbose');
    like $text, qr/^8 kB, a histogram on top /m, 'the timing overhead';
    like $text, qr/by count +by time/,           'the histograms';
};

subtest '--io-bench as JSON' => sub {
    my $report =
      run_json_report('io-bench', '--io-bench=' . create_temp_directory(), '--file-size=4MB');

    is_deeply [ map { $_->{name} } @{ $report->{io} } ],
      [qw(cached cached_combined sequential sequential_no_readahead random random_direct fdatasync)
      ],
      'the workloads';
    ok get_row($report->{io}, name => $_)->{available}, "$_ is measured"
      for qw(cached cached_combined fdatasync);
    is_deeply [ grep { !$_->{available} && !$_->{reason} } @{ $report->{io} } ], [],
      'each unavailable workload has a reason';
    my @available_rows = grep { $_->{available} } @{ $report->{io} };
    for my $row (@available_rows) {
        is sum_column($row->{histogram}, 'count'), $row->{count},
          "$row->{name}: the histogram counts sum to count";
        cmp_ok abs(sum_column($row->{histogram}, 'time_share') - 1), '<', 1e-6,
          'time_share sums to 1';
    }
    cmp_ok sum_column($report->{layout_advice}[0]{histogram}, 'count'), '>',
      sum_column(\@available_rows, 'count') - @{ $report->{io} },
      'the layout advice uses the latencies of every workload';
    is_deeply [ map { $_->{bytes} } @{ $report->{io_overhead} } ], [ 8192, 131_072 ], 'read sizes';
    for my $overhead (map { $_->{histogram_over_timing} } @{ $report->{io_overhead} }) {
        ok defined $overhead->{ns},                       'the histogram overhead is measured';
        ok $overhead->{tie} || $overhead->{ci_ns}[0] > 0, 'a range that includes 0 sets tie';
    }
};

subtest 'reads from memory are not reported as cold' => sub {
    plan skip_all => 'needs a Linux build and /dev/shm' if !is_linux_build() || !-w '/dev/shm';
    my $report = run_json_report('io-bench', '--io-bench=/dev/shm', '--file-size=2MB');
    my $random = get_row($report->{io}, name => 'random');

    ok !$random->{available} && !defined $random->{p50_ns}, 'random reads have no latency';
    is_deeply [ grep { $_->{cold} } @{ $report->{io} } ], [], 'no workload is cold';
    ok find_row($report->{findings}, id => 'not_cold'), 'the not_cold finding';
};

subtest 'a failed write reports its cause' => sub {
    plan skip_all => 'needs a native build' if $ENV{EMULATOR};
    my @limited_command = ('sh', '-c', 'ulimit -f 1001; exec "$@"', 'sh', get_program_command());
    my $result          = run_program(
        { command => \@limited_command },
        '--io-bench=' . create_temp_directory(),
        '--file-size=2'
    );

    skip_if_clock_rejected($result);
    like $result->{stderr}, qr/could not write the temporary file .*too large/,
      'the file size limit';
};

subtest 'waiting for the CPU is not I/O' => sub {
    my ($cpu) = get_allowed_cpus();
    plan skip_all => 'needs taskset and a native Linux build'
      if !is_linux_build() || $ENV{EMULATOR} || !has_command('taskset');
    skip_without_json();
    my $busy_loop =
      start_program({ command => [ 'taskset', '-c', $cpu, $^X, '-e', "1 while getppid == $$" ] });
    my $result =
      run_program_json('--io-bench=' . create_temp_directory(), '--file-size=8MB', "--cpu=$cpu");

    kill 'KILL', $busy_loop->{pid};
    wait_for_program($busy_loop);
    skip_if_clock_rejected($result);
    my $report = $result->{json};
    my $row    = get_row($report->{io}, name => 'cached_combined');
    cmp_ok $row->{preempted},                 '>',  0,      'preempted reads are counted';
    cmp_ok $row->{count} + $row->{preempted}, '<=', 32_768, 'and not among the latencies';
    ok find_row($report->{findings}, id => 'contended'), 'the contended finding';
};

# FAKE_STORAGE is described in fake/scripted_core.c.
sub run_on_scripted_storage {
    my ($storage) = @_;
    plan skip_all => 'needs the scripted program' if !$ENV{SCRIPTED};
    my $directory = create_temp_directory();
    my $report    = run_program_json(use_scripted_clocks(q{}, FAKE_STORAGE => $storage),
        "--io-bench=$directory", '--file-size=1MB')->{json};

    return ($report, get_row($report->{conclusions}, topic => 'io')->{text});
}

subtest 'cold reads have a latency if cached reads are not counted as I/O' => sub {
    my ($report, $conclusion) = run_on_scripted_storage('disk');

    ok get_row($report->{io}, name => 'random')->{cold}, 'random reads are cold';
    like $conclusion, qr/50[.]0 us for a random read from storage/, 'their latency';
    ok !find_row($report->{findings}, id => 'not_cold'), 'no not_cold finding';
    cmp_ok abs($report->{io_overhead}[0]{timing}{ns} - 80), '<', 1, 'timing costs two clock reads';
};

subtest 'cache hits that OpenZFS counts as I/O are not storage latencies' => sub {
    my ($report, $conclusion) = run_on_scripted_storage('zfs');

    is get_row($report->{io}, name => 'random')->{read_amplification}, 1,
      'the count suggests cold reads';
    is_deeply [ map { $_->{name} } grep { defined $_->{p50_ns} } @{ $report->{io} } ],
      [qw(cached cached_combined fdatasync)], 'no cold workload has a latency';
    unlike $conclusion, qr/from storage/, 'nor has the conclusion';
    like get_row($report->{findings}, id => 'not_cold')->{advice}, qr/OpenZFS/, 'the finding';
    is $report->{verdict}, 'warn', 'the verdict';
};

done_testing;
