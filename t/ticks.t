# --bucket-bench --clock, on the scripted machine, whose CPU states a TSC frequency of 2.5 GHz.
use strict;
use warnings;

use File::Basename qw(dirname);
use Program qw(run_program run_program_json use_scripted_clocks write_temp_file find_row get_row);
use Test::More;

delete local @ENV{qw(CC CFLAGS)};

my $SAMPLES = '--samples=' . write_temp_file( 'latencies', join q{}, map { "$_ us\n" } 300 .. 800 );

sub run_bucket_bench {
    my ( $rules, @arguments ) = @_;
    return run_program_json( use_scripted_clocks("stated size=2500000; $rules"),
        '--bucket-bench', $SAMPLES, @arguments )->{json};
}

sub get_conversion_text {
    my ($report) = @_;
    return ( find_row( $report->{conclusions}, topic => 'conversion' ) // { text => q{} } )->{text};
}

my $report  = run_bucket_bench( q{}, '--clock=rdtscp' );
my $summary = $report->{bucket_bench};

subtest 'a counter adds the conversion and clz_ticks' => sub {
    my $raw_ticks = $summary->{raw_ticks};
    my @edges_ns  = @{ $raw_ticks->{edges_ns} };

    is $summary->{clock}, 'rdtscp', 'the clock';
    ok defined $summary->{conversion_ns},                                'the conversion is timed';
    ok !get_row( $summary->{functions}, impl => 'clz_ticks' )->{ranked}, 'clz_ticks is not ranked';
    is $raw_ticks->{khz},   2_500_000, 'the frequency that PostgreSQL would use';
    is $raw_ticks->{shift}, 14,        'the shift nearest to the floor';
    is scalar @edges_ns,    15,        'the edge count';
    cmp_ok abs( $edges_ns[0] - 6553.6 ), '<', 0.01, 'the first edge';
    like get_conversion_text($report),
      qr/time stamp counter [(]TSC[)].* double from 6[.]55 us to 107 ms/,
      'the answer';
};

subtest 'another clock has no conversion' => sub {
    my $other = run_bucket_bench( q{}, '--clock=monotonic_raw' )->{bucket_bench};

    is_deeply [ @{$other}{qw(clock conversion_ns raw_ticks)} ], [ 'monotonic_raw', undef, undef ],
      'the keys';
    ok !find_row( $other->{functions}, impl => 'clz_ticks' ), 'no clz_ticks';
};

subtest 'the plain report mentions the conversion only if PostgreSQL would use the TSC' => sub {
    plan skip_all => 'needs an optimised build' if !$ENV{OPTIMISED};
    like get_conversion_text( run_bucket_bench(q{}) ),
      qr/\APostgreSQL 19 would .*--clock=rdtscp[.]\z/,
      'with a usable TSC';
    is get_conversion_text( run_bucket_bench('no_rdtscp') ), q{}, 'without RDTSCP';
};

# Declares the same variables and macro as PostgreSQL 19's headers, with its own implementation.
sub write_server_headers {
    my $directory = dirname( write_temp_file( 'postgres.h', <<'C') );
#include <stdbool.h>
#include <stdint.h>
typedef uint64_t uint64;
typedef int64_t int64;
void ExceptionalCondition(const char *condition, const char *file, int line);
#define Assert(condition) ((condition) ? (void)0 : ExceptionalCondition("", "", 0))
#define Min(a, b) ((a) < (b) ? (a) : (b))
C
    mkdir "$directory/$_" for qw(port portability);
    write_temp_file( 'port/pg_bitutils.h',
        "#define pg_leftmost_one_pos64(value) (63 - __builtin_clzll(value))\n" );
    write_temp_file( 'portability/instr_time.h', <<'C');
typedef struct { int64 ticks; } instr_time;
extern uint64 ticks_per_ns_scaled, max_ticks_no_overflow;
extern bool timing_initialized;
static inline uint64 INSTR_TIME_GET_NANOSEC(instr_time time)
{
    const uint64 ticks = (uint64)time.ticks, scale = ticks_per_ns_scaled;

    Assert(timing_initialized && (scale == 0 || max_ticks_no_overflow == INT64_MAX / scale));
    return scale == 0 ? ticks : ticks / 16384 * scale + ticks % 16384 * scale / 16384;
}
C
    return $directory;
}

sub create_candidate_options {
    my (%code_by_name) = @_;
    return
      map { '--candidate=' . write_temp_file( "$_.c", $code_by_name{$_} ) } sort keys %code_by_name;
}

sub get_candidate_results {
    my ($result) = @_;
    return { map { $_->{name} => "$_->{status} " . ( $_->{reference} // q{} ) }
          @{ $result->{bucket_bench}{candidates} } };
}

my $compiler_option = '--compiler=cc -I' . write_server_headers();

subtest 'a candidate receives ticks' => sub {
    my $result = run_bucket_bench(
        q{},
        '--clock=rdtscp',
        $compiler_option,
        create_candidate_options(
            plain        => $summary->{code},
            postgres     => $summary->{postgres_code},
            raw_plain    => $summary->{raw_ticks}{code},
            raw_postgres => $summary->{raw_ticks}{postgres_code},
            overflowing  => $summary->{code} =~
              s/ns = [^;]*/ns = ticks * ticks_per_ns_scaled >> 14/r,
            with_wrong_shift => $summary->{raw_ticks}{code} =~ s/16383[)][)] - 13/8191)) - 12/r,
        )
    );
    my $statuses = get_candidate_results($result);

    is $statuses->{$_}, 'matches layout',    "$_ code" for qw(plain postgres);
    is $statuses->{$_}, 'matches clz_ticks', "$_ code" for qw(raw_plain raw_postgres);
    like $statuses->{$_}, qr/\Adiffers/, "$_ code" for qw(overflowing with_wrong_shift);
    like get_row( $result->{findings}, id => 'candidate_differs' )->{advice}, qr/receives ticks/,
      'the advice';
};

subtest 'INSTR_TIME_GET_NANOSEC also loads with the system clock' => sub {
    my $result = run_bucket_bench( q{}, $compiler_option,
        create_candidate_options( postgres => $summary->{postgres_code} ) );
    is_deeply get_candidate_results($result), { postgres => 'matches layout' },
      'it converts nothing';
};

subtest 'an unusable --clock exits with status 2' => sub {
    for my $case (
        [ q{},                 'all',          qr/exactly one clock/ ],
        [ q{},                 'system,rdtsc', qr/exactly one clock/ ],
        [ 'no_rdtscp',         'rdtscp',       qr/cannot use --clock=rdtscp: .*RDTSCP/ ],
        [ 'freeze clocks=tsc', 'rdtscp', qr/cannot use --clock=rdtscp: its frequency is unknown/ ],
      )
    {
        my ( $rules, $clock, $message ) = @{$case};
        my $result = run_program( use_scripted_clocks($rules), '--bucket-bench', "--clock=$clock" );
        is_deeply [ @{$result}{qw(status stdout)} ], [ 2, q{} ], "$clock $rules";
        like $result->{stderr}, $message, 'the error message';
    }
};

done_testing;
