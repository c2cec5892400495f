# Times --bucket-bench. Compares it with Google Benchmark, and bucket.h with HdrHistogram_c.
package Bench::Buckets;

use strict;
use warnings;

use BenchTools qw(compute_median print_metric check_at_most check_at_least time_program
  run_google_benchmark);
use IPC::Cmd   qw(can_run);
use List::Util qw(max);
use Program    qw(write_temp_file find_row get_row);

my $RUN_COUNT = 11;

sub measure_recording {
    my $rows = run_google_benchmark( '^record',
        qw(min_time=0.02 repetitions=31 enable_random_interleaving=true) );
    return print_metric( 'hdr_record_value', 'skipped: requires micromamba' )
      if !$rows->{record_hdr};
    my ( $bucket_ns, $hdr_ns ) =
      map {
        compute_median( map { $_->{real_time} } @{ $rows->{$_} } )
      } qw(record_log_linear record_hdr);

    print_metric( 'recording: bucket.h, hdr_record_value', '%.2f ns, %.2f ns', $bucket_ns,
        $hdr_ns );
    return check_at_least( 'recording: speedup', '%.1fx', $hdr_ns / $bucket_ns, 2 );
}

sub measure_samples_and_candidate {
    my $samples_path = write_temp_file( 'latencies', join q{}, map { "$_ us\n" } 300 .. 800 );
    my @reports =
      map { time_program( '--bucket-bench', "--samples=$samples_path" ) } 1 .. $RUN_COUNT;
    my $fastest_function = $reports[0]{bucket_bench}{fastest_portable};

    print_metric( 'elapsed time with --samples',
        '%.2f s', compute_median( map { $_->{elapsed_seconds} } @reports ) );
    check_at_least( 'runs that recommend the same function',
        '%d', scalar( grep { $_->{bucket_bench}{fastest_portable} eq $fastest_function } @reports ),
        $RUN_COUNT );

    my $candidate_path = write_temp_file( 'generated.c', $reports[0]{bucket_bench}{code} );
    my $report         = time_program( '--bucket-bench', "--candidate=$candidate_path" );
    my ( $generated_ns, $clz_ns ) =
      map { get_row( $report->{bucket_bench}{functions}, impl => $_ )->{overall_ns} }
      qw(generated clz);

    check_at_most( 'elapsed time with --candidate', '%.2f s', $report->{elapsed_seconds}, 5 );
    return check_at_most( 'cost ratio of the generated code to clz',
        '%.2fx', $generated_ns / $clz_ns, 1.02 );
}

sub measure_compilers {
    my @installed = grep { can_run($_) } qw(cc clang-22 /usr/bin/gcc clang-14);
    my @commands  = ( @installed, map { "cc -O$_" } qw(1 3 s) )[ 0 .. 3 ];
    my @reports   = map {
        time_program( '--bucket-bench', map { "--compiler=$_" } @commands )
    } 1 .. 3;

    print_metric( 'compilers', '%s',
        join ', ', map { $_->{version} } @{ $reports[0]{bucket_bench}{compilers} } );
    return check_at_most( 'maximum elapsed time with four compilers',
        '%.2f s', max( map { $_->{elapsed_seconds} } @reports ), 8 );
}

# Prints the cost of converting ticks to ns, if the CPU has a counter that PostgreSQL can use.
sub measure_conversion {
    my ($plain_report) = @_;
    return if !defined $plain_report->{bucket_bench}{tsc_conversion_ns};
    my $summary = time_program( '--bucket-bench', '--clock=rdtscp' )->{bucket_bench};
    my @added_ns =
      map { get_row( $summary->{functions}, impl => $_ )->{in_place_extra_ns} } qw(clz clz_ticks);

    return print_metric(
        'added to two RDTSCP reads: clz, clz_ticks, the conversion',
        '%.1f ns, %.1f ns, %.1f ns',
        @added_ns, $summary->{conversion_ns}
    );
}

sub run_benchmark {
    my @reports   = map { time_program('--bucket-bench') } 1 .. $RUN_COUNT;
    my $peer_rows = run_google_benchmark('^clz_cell');
    my $cell =
      get_row( $reports[-1]{buckets}, impl => 'clz', input => 'log_uniform', mode => 'throughput' );

    check_at_most( 'maximum elapsed time for ' . @{ $reports[0]{buckets} } . ' cells',
        '%.2f s', max( map { $_->{elapsed_seconds} } @reports ), 1 );
    print_metric( 'elapsed time of Google Benchmark for one cell',
        '%.2f s', $peer_rows->{elapsed_seconds} );
    print_metric(
        'cost of that cell: pg_test_timing, Google Benchmark',
        '%.2f ns, %.2f ns',
        $cell->{ns}, $peer_rows->{clz_cell}[0]{real_time}
    );
    check_at_least(
        'runs with no significant difference of control from clz',              '%d',
        scalar( grep { !find_row( $_->{findings}, id => 'noisy' ) } @reports ), $RUN_COUNT
    );
    measure_samples_and_candidate();
    measure_compilers();
    measure_conversion( $reports[0] );
    measure_recording();
    return;
}

1;
