# --bucket-bench, on the host's clocks. Also runs under emulation.
use strict;
use warnings;

use List::Util qw(uniq);
use Program    qw(write_temp_file get_row);
use Reports    qw(run_text_report run_json_report assert_nonempty sum_column
  find_rows_outside_interval);
use Test::More;

sub create_samples_option {
    my @microseconds = @_;
    return '--samples=' . write_temp_file( 'list', join q{}, map { "$_ us\n" } @microseconds );
}

# Returns the text report with each paragraph unwrapped.
sub run_bucket_bench {
    my @arguments = @_;
    my $text      = run_text_report( '--bucket-bench', @arguments );
    return $text =~ s/(?<=\S)\n(?=\S)/ /gr;
}

subtest 'without samples' => sub {
    my $text = run_bucket_bench();
    like $text,   qr/\A(?:The best portable function|No ranking)/, 'the answer comes first';
    unlike $text, qr/recommend|Keep the layout/i,                  'no layout advice';
    like $text, qr/^Standalone C code for .*^PostgreSQL code for /ms,
      'each code block has a heading';
    return if !$ENV{OPTIMISED};
    like $text, qr/ns with clz, .* ns with leftmost_one_pos and .* ns with shift_loop/,
      'the answer compares the three usual functions';
    like $text =~ s/\s+/ /gr, qr/quote io_histogram minus io_timing from --instr-bench/,
      'and says which cost to quote';
};

subtest '--verbose' => sub {
    my $text = run_text_report( '--bucket-bench', '--verbose', '--layout=1ms,24' );
    like $text,   qr/^$_ +\d/m, $_ for qw(baseline control clz leftmost_one_pos_guarded log_linear);
    unlike $text, qr/^lzcnt /m, 'no lzcnt without the instruction' if $ENV{LACKS_LZCNT};
    like $text =~ s/\n/ /gr, qr/rounded .* 1 ms to 1[.]049 ms/,
      'the rounding of the floor is reported';
    like $text, qr/ns [|] 1048575/, 'the code is for that layout';
    my ($edges) = $text =~ /^Edges of .*\n((?:.+\n)+)/m;
    is_deeply [ ( split /,?\s+/, $edges )[ 0, 1, 22, 23 ] ],
      [ '1.048576ms', '2.097152ms', '4398.046511104s', undef ], 'all 23 edges are listed';
};

subtest 'layout advice as text' => sub {
    like run_bucket_bench( create_samples_option( 300 .. 800 ) ),
      qr/\AKeep the layout pg_stat_io_histogram/, 'keep the layout';
    like run_bucket_bench( create_samples_option( 1 .. 3 ) ), qr/\ANo layout advice/,
      'too few samples';
    like run_bucket_bench( create_samples_option( (2000) x 200, 200_000 ) ),
      qr/\AUse 16 buckets from 1.05 ms to 17.2 s .*1ms,16.* 134 ms .*200 ms/, 'one outlier';
    like run_bucket_bench( create_samples_option( (2) x 200, 3000 ) ),
      qr/\AKeep .* 99.5% in its first bucket.* smallest .*--layout=1us,19,/, 'an unmet criterion';
};

subtest '--max-bytes' => sub {
    my $samples = create_samples_option( 300 .. 800 );
    like run_bucket_bench( $samples, '--layout=wait_event_timing' ),
      qr/\AKeep the layout wait_event_timing/,
      'the default limit does not exclude the selected layout';
    like run_bucket_bench( $samples, '--max-bytes=32' ),
      qr/No layout within 32 bytes.* smallest .*--layout=262us,11, 88 bytes/,
      'a limit that is too small';
};

subtest 'many layouts' => sub {
    run_bucket_bench(
        create_samples_option( 1 .. 1000 ),
        '--layout=' . join( q{,}, map { "${_}ms" } 1 .. 200 ),
        map { "--layout=1us,$_" } 20 .. 34
    );
    like run_bucket_bench(
        create_samples_option( (2) x 200, 3000 ),
        map { "--layout=${_}0us,6" } 1,
        1 .. 15
      ),
      qr/: 10 us to 8.192 us, 20 us to .*, and 11 more[.]$/m,
      'a long list ends with the omitted count';
};

subtest 'as JSON, without samples' => sub {
    my $report =
      run_json_report( 'bucket-bench', '--bucket-bench', '--layout=1ms,2.5ms,5ms,10ms',
        '--layout=fio' );
    my $summary   = $report->{bucket_bench};
    my @functions = assert_nonempty( 'functions', @{ $summary->{functions} } );

    is scalar @{ $report->{buckets} }, @functions * 3 * 4, 'every function, mode and input';
    is_deeply find_rows_outside_interval( $report->{buckets} ), [],
      'each cost is within its interval';
    is_deeply [ map { "$_->{layout} $_->{impl}" } @{ $summary->{layout_costs} } ],
      [ '1ms,2.5ms,5ms,10ms binary_search', 'fio log_linear' ], 'each layout is timed';
    is $summary->{fastest_portable}, $ENV{OPTIMISED} ? 'binary_search' : undef,
      'an optimised build ranks the only function that implements listed edges';
    is_deeply [ @{$summary}{qw(clock compiler conversion_ns compilers)} ],
      [ 'system', $report->{host}{compiler}, undef, undef ], "the program's own code and clock";
    is_deeply [ map { scalar @{ $_->{edges_ns} } } @{ $report->{layouts} } ], [ 4, 1855 ],
      'the edges of each layout';
    is $report->{layout_advice}, undef, 'no layout advice';
    is_deeply [ grep { $_->{recommended} } assert_nonempty( 'layouts', @{ $report->{layouts} } ) ],
      [], 'no recommended layout';
};

subtest 'as JSON, with samples' => sub {
    my $report =
      run_json_report( 'bucket-bench', '--bucket-bench', create_samples_option( 1 .. 1000 ),
        '--layout=1us,20,1', '--layout=100us,250us,1ms' );
    my $edge_layout = get_row( $report->{layouts}, name => '100us,250us,1ms' );

    is_deeply [ uniq map { $_->{input} } @{ $report->{buckets} } ], ['samples'],
      'only the samples are timed';
    is get_row( $report->{layouts}, name => 'pg_stat_io_histogram' )->{first_share}, 0.008,
      'first_share';
    is get_row( $report->{layouts}, name => '1024ns,20,1' )->{bytes}, 160, "the user's layout";
    is_deeply [ @{$edge_layout}{qw(buckets first_share last_share)} ], [ 4, 0.099, 0.001 ],
      'listed edges';
    cmp_ok $edge_layout->{p50_interpolated_error}, '<', 0.01,
      'uniform values interpolate accurately';
    is_deeply [ map { $_->{bytes} } grep { $_->{recommended} } @{ $report->{layouts} } ], [128],
      'one layout is recommended';
    is sum_column( $report->{layout_advice}[0]{histogram}, 'count' ), 1000,
      'the histogram counts sum to 1000';
};

done_testing;
