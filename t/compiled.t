# Code that users compile or inspect: bucket.h, the generated C, and the USDT probes.
use strict;
use warnings;

use Environment    qw(has_command get_postgres_include_directory skip_without_json);
use File::Basename qw(dirname);
use Program        qw(run_program run_program_json read_file write_temp_file);
use Test::More;

my @STRICT_FLAGS = qw(-O2 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror);

sub run_command { my @command = @_; return run_program({ command => \@command }) }

like run_program('--bucket-bench')->{stdout}, qr/^ +static inline unsigned bucket[(]uint64_t ns/m,
  'the text report has the generated code';

subtest 'bucket.h compiles standalone' => sub {
    write_temp_file('bucket.h', read_file("$ENV{SOURCE}/bucket.h"));
    my $source    = write_temp_file('standalone.c', qq{#include "bucket.h"\n});
    my @cxx_flags = qw(-x c++ -std=c++11 -Wold-style-cast);
    my @commands  = (
        (map { [ $_, '-std=c99' ] } qw(cc clang-22)),
        (map { [ $_, @cxx_flags ] } qw(c++ clang++-22)),
    );
    for my $command (grep { $_->[0] eq 'cc' || has_command($_->[0]) } @commands) {
        my $result = run_command(@{$command}, @STRICT_FLAGS, '-fsyntax-only', $source);
        is_deeply [ @{$result}{qw(status stderr)} ], [ 0, q{} ], "@{$command}";
    }
};

# The optimiser runs the bit scan on constants, and keeps the call only if a result is wrong.
subtest "bucket.h uses MSVC's bit scan" => sub {
    plan skip_all => 'needs clang-22' if !has_command('clang-22');
    write_temp_file('bucket.h', read_file("$ENV{SOURCE}/bucket.h"));
    write_temp_file('string.h',
        "#include <stddef.h>\nvoid *memcpy(void *, const void *, size_t);\n");
    my $checks = join q{}, map { "if (!IS_BIT_FOUND($_)) report_wrong_result();\n" } 0 .. 63;
    my $source = write_temp_file('msvc.c', <<"C");
#include "bucket.h"
#define IS_BIT_FOUND(bit) \\
    (bucket_highest_bit(1ULL << bit) == bit && bucket_highest_bit(~0ULL >> (63 - bit)) == bit)
void report_wrong_result(void);
void check_all_bits(void) { $checks }
unsigned bucket(uint64_t ns) { return bucket_clz(ns, 13, 16); }
C
    for my $cpu (qw(x86_64 i686 aarch64)) {
        my $result = run_command(
            'clang-22',       "--target=$cpu-pc-windows-msvc",
            @STRICT_FLAGS,    qw(-ffreestanding -S -o - -I),
            dirname($source), $source
        );
        is $result->{stderr}, q{}, "$cpu compiles";
        like $result->{stdout},   qr/^\s(?:bsr|clz)/m, 'the output has a bit scan instruction';
        unlike $result->{stdout}, qr/wrong_result/,    'every bit index is correct';
    }
};

# Returns the lower bound of every bucket except the first, computed from the layout parameters.
sub compute_edges {
    my ($first_width, $buckets_per_doubling, $bucket_count) = @_;
    my @edges = ($first_width);
    my $width = $first_width;
    while (@edges < $bucket_count - 1) {
        $width *= 2 if @edges >= 2 * $buckets_per_doubling && @edges % $buckets_per_doubling == 0;
        push @edges, $edges[-1] + $width;
    }
    return \@edges;
}

my %EDGES = (
    pg_stat_io_histogram    => compute_edges(8192,    1,  16),
    pg_stat_io_histogram_v1 => compute_edges(128_000, 1,  12),
    '1ns,30'                => compute_edges(1,       1,  30),
    '1us,70,2'              => compute_edges(1024,    4,  70),
    fio                     => compute_edges(1,       64, 1856),
    '1ms,2.5ms,5ms,10s'     => [ 1_000_000, 2_500_000, 5_000_000, 10_000_000_000 ],
    '1us'                   => [1000],
);

sub check_code {
    my ($code, $edges, @flags) = @_;
    my @inputs   = (0, (map { ($_ - 1, $_) } @{$edges}), '18446744073709551615');
    my @expected = (0, (map { ($_, $_ + 1) } 0 .. $#{$edges}), scalar @{$edges});
    my $source   = write_temp_file('printed.c', $code . <<'C');
#include <stdio.h>
#undef printf
int main(void)
{
    unsigned long long ns;
    while (scanf("%llu", &ns) == 1)
        printf("%u ", (unsigned)bucket(ns));
    return 0;
}
C
    is_deeply [ @{ run_command('cc', @flags, $source, '-o', "$source.run") }{qw(status stderr)} ],
      [ 0, q{} ], 'compiles';
    is run_program({ command => ["$source.run"], stdin => write_temp_file('inputs', "@inputs") })
      ->{stdout},
      "@expected ", 'returns the expected bucket indexes';
    return;
}

my $server_headers = get_postgres_include_directory();
for my $layout (sort keys %EDGES) {
    subtest "the code for $layout" => sub {
        skip_without_json();
        my $report = run_program_json('--bucket-bench', "--layout=$layout",
            '--samples=' . write_temp_file('one', "1 ms\n"))->{json}{bucket_bench};

        check_code($report->{code}, $EDGES{$layout}, @STRICT_FLAGS);
      SKIP: {
            skip "needs PostgreSQL's server headers", 2 if !$server_headers;
            check_code(
                $report->{postgres_code},
                $EDGES{$layout}, qw(-O2 -Wall -Wdeclaration-after-statement -Werror -D_GNU_SOURCE),
                "-I$server_headers"
            );
        }
    };
}

subtest 'the binary has USDT notes' => sub {
    plan skip_all => 'needs sys/sdt.h and readelf' if !$ENV{HAS_USDT} || !has_command('readelf');
    my $notes = run_command('readelf', '-n', $ENV{PROGRAM})->{stdout};
    like $notes, qr/Provider: pg_test_timing\s+Name: wait__event__$_$/m, $_ for qw(start end);
};

done_testing;
