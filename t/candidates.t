# --candidate: user-supplied bucket functions, valid and faulty.
use strict;
use warnings;

use Environment qw(get_postgres_include_directory skip_without_json skip_if_clock_rejected);
use Program     qw(run_program run_program_json start_program wait_for_program write_temp_file
  create_temp_directory find_rows find_row get_row);
use Test::More;
use Time::HiRes qw(sleep);

my $VALID_BODY = 'unsigned i = 51 - __builtin_clzll(ns | 8191); return i < 15 ? i : 15;';

local $ENV{TMPDIR} = create_temp_directory();
delete local @ENV{qw(CC CFLAGS)};

sub create_candidate_option {
    my ( $name, $body, $preamble, $return_type ) = @_;
    my $code = sprintf "%sstatic inline %s bucket(uint64_t ns)\n{\n    %s\n}\n", $preamble // q{},
      $return_type // 'unsigned', $body;
    return '--candidate=' . write_temp_file( "$name.c", $code );
}

sub list_temp_files { return [ glob "$ENV{TMPDIR}/*" ] }

# Returns the findings that mention $name, one "ID SEVERITY MESSAGE" per line.
sub get_candidate_findings {
    my ( $report, $name ) = @_;
    return join "\n", map { "@{$_}{qw(id severity message)}" }
      grep { $_->{message} =~ /\b$name\b/ } @{ $report->{findings} };
}

if ( !$ENV{CAN_LOAD_CODE} ) {
    my $result = run_program( '--bucket-bench', create_candidate_option( 'mine', $VALID_BODY ) );
    is $result->{status}, 2, 'a build that cannot load code rejects --candidate';
    like $result->{stderr}, qr/cannot load code/, 'the error message';
    done_testing;
    exit;
}

# Runs --bucket-bench with JSON output, or skips the subtest if the environment requires that.
sub run_bucket_bench {
    my @arguments = @_;
    skip_without_json();
    my $result = run_program_json( @arguments, '--bucket-bench' );
    skip_if_clock_rejected($result);
    return $result;
}

subtest 'only valid functions are ranked' => sub {
    my $report = run_bucket_bench(
        create_candidate_option( 'mine', $VALID_BODY, "\xEF\xBB\xBF#define counts 1\n" ),
        create_candidate_option( 'slow', "for (volatile int n = 0; n < 300; n++) {} $VALID_BODY" ),
        create_candidate_option( 'narrow', "ns = (uint32_t)ns; $VALID_BODY" ),
        create_candidate_option(
            'shifted', "if (ns >= 1000003 && ns < 1048576) return 8; $VALID_BODY"
        ),
        create_candidate_option(
            'odd', "if (ns % 2 && ns >= 5100000 && ns < 5200000) return 0; $VALID_BODY"
        ),
        create_candidate_option(
            'nonmonotonic', "if (ns >= 3000123 && ns < 3002000) return 0; $VALID_BODY"
        ),
    )->{json};
    my $summary  = $report->{bucket_bench};
    my %function = map { $_->{impl} => $_ } @{ $summary->{functions} };

    is get_candidate_findings( $report, 'mine' ), q{}, 'a valid function has no finding';
    is scalar( find_rows( $report->{buckets}, impl => 'mine' ) ), 12,
      'it is timed in every mode and input';
    like get_candidate_findings( $report, $_->[0] ), qr/^candidate_differs warn .* at $_->[1] ns/,
      "$_->[0]: the smallest differing input"
      for [ narrow => 4_294_967_296 ], [ shifted => 1_000_003 ], [ nonmonotonic => 3_000_123 ];
    like get_candidate_findings( $report, 'odd' ), qr/^candidate_differs/,
      'the sweep has odd inputs';
    ok $function{narrow} && !$function{narrow}{ranked} && !exists $function{narrow}{ratio},
      'a differing function is not ranked';
    cmp_ok $function{slow}{overall_ns}, '>', 5 * $function{mine}{overall_ns},
      'a slow function costs more';
    isnt $summary->{fastest_portable}, 'slow', 'and is not the fastest';
    ok $function{mine}{ranked}, 'the valid function is ranked' if $ENV{OPTIMISED};
};

subtest 'a slow function is checked over the whole range' => sub {
    my $delay  = 'for (volatile int n = 0; n < 20000; n++) {}';
    my $report = run_bucket_bench(
        create_candidate_option( 'right', "$delay $VALID_BODY" ),
        create_candidate_option(
            'wrong', "$delay if (ns >= 5000000000 && ns < 8000000000) return 3; $VALID_BODY"
        ),
    )->{json};
    my $right = get_row( $report->{bucket_bench}{candidates}, name => 'right' );

    like get_candidate_findings( $report, 'wrong' ), qr/^candidate_differs .* at 5000000000 ns/,
      'an error from 5 s to 8 s is found';
    cmp_ok $right->{sweep_step},     '<=', 1 / 64, 'the sweep has a minimum density';
    cmp_ok $right->{inputs_checked}, '>',  51 / $right->{sweep_step}, 'in every power of two';
    like join( q{ }, map { $_->{text} } @{ $report->{conclusions} } ),
      qr/right gives the right buckets for all $right->{inputs_checked} inputs checked/,
      'the answer has the input count';
};

subtest 'a function with inclusive upper edges is told so' => sub {
    my $report = run_bucket_bench(
        '--layout=1ms,5ms',
        create_candidate_option( 'le',      'return (ns > 1000000) + (ns > 5000000);' ),
        create_candidate_option( 'shifted', 'return (ns > 1000000) + (ns > 5000001);' ),
    )->{json};

    like get_candidate_findings( $report, 'le' ), qr/only on the edges, first at 1000000 ns/,
      'the finding';
    like get_candidate_findings( $report, 'shifted' ), qr/first differs/,
      'one more input is an error';
    is_deeply [ map { 0 + $_->{differs_only_on_edges} } @{ $report->{bucket_bench}{candidates} } ],
      [ 1, 0 ], 'differs_only_on_edges';
};

# Runs the candidates in %faults, each [body, expected message, preamble, return type].
sub check_faults {
    my (%faults) = @_;
    my $includes = join q{}, map { "#include <$_.h>\n" } qw(math stdio stdlib unistd);
    my $result   = run_bucket_bench(
        create_candidate_option( 'mine', $VALID_BODY ),
        map {
            create_candidate_option( $_, $faults{$_}[0], $includes . ( $faults{$_}[2] // q{} ),
                $faults{$_}[3] )
        } keys %faults
    );

    is $result->{status}, 1, 'exit status';
    for my $name ( sort keys %faults ) {
        like get_candidate_findings( $result->{json}, $name ),
          qr/^candidate_fails fail .*\b$faults{$name}[1]/, $name;
        ok !find_row( $result->{json}{buckets}, impl => $name ), 'and it is not timed';
    }
    ok find_row( $result->{json}{buckets}, impl => 'mine' ), 'the valid function is still timed';
    return $result->{json}{bucket_bench}{candidates};
}

subtest 'an invalid result fails, and the finding names the input' => sub {
    my $candidates = check_faults(
        unclamped => [ 'return 51 - __builtin_clzll(ns | 8191);', '268435456 ns .* returns 16' ],
        stateful  => [ 'static unsigned calls; return calls++ % 15;',  'different results' ],
        maximum   => [ "if (ns == UINT64_MAX) return 16; $VALID_BODY", '18446744073709551615 ns' ],
        negative  => [ "if (ns == 0) return -1; $VALID_BODY", '0 ns.* returns -1', undef, 'int' ],
        wide      => [
            "if (ns >> 40) return 15 + (1ULL << 32); $VALID_BODY",
            '1099511627776 ns.* returns 4294967311',
            undef, 'uint64_t'
        ],
        clamped_clz => [
            'int i = 51 - __builtin_clzll(ns); return ns < 8192 ? 0 : i > 15 ? 15 : i;',
            '0 ns.* undefined behavior'
        ],
        logarithm =>
          [ "volatile unsigned unused = log2(ns); $VALID_BODY", '0 ns.* undefined behavior' ],
        overflow => [
            "volatile int64_t unused = (int64_t)(ns / 2) + 1; $VALID_BODY",
            '18446744073709551615 ns.* undefined behavior'
        ],
    );
    my $maximum = get_row( $candidates, name => 'maximum' );

    cmp_ok $maximum->{input_ns}, '>', 1.8e19, 'input_ns is not negative';
    is $maximum->{exact_input}, '18446744073709551615', 'exact_input';
};

subtest 'a side effect fails' => sub {
    my ( $on_load, $on_exit ) =
      map { "__attribute__(($_)) static void run_hook(void)" } qw(constructor destructor);

    check_faults(
        crashing => [ "if (ns == 8192) *(volatile int *)0 = 1; $VALID_BODY", '8192 ns .* crashes' ],
        aborting => [ "if (ns == 0) abort(); $VALID_BODY",                   '0 ns, .* crashes' ],
        looping  =>
          [ "while (ns >= 1ULL << 40) __asm__(\"\"); $VALID_BODY", '1099511627776 ns.* endless' ],
        exiting  => [ "if (ns == 1000) exit(0); $VALID_BODY", '1000 ns .* ends the process' ],
        printing => [ "if (ns == 1000) puts(\"here\"); $VALID_BODY",          'prints' ],
        forking  => [ "if (ns == 1000 && fork() == 0) _exit(0); $VALID_BODY", '1000 ns .* forks' ],
        spawning => [ "if (ns == 0 && system(\"true\")) return 0; $VALID_BODY", 'spawns' ],
        load_forking =>
          [ $VALID_BODY, 'loaded, .* forks', "$on_load { if (!fork()) _exit(0); }\n" ],
        exit_printing  => [ $VALID_BODY, 'prints',               "$on_exit { puts(\"end\"); }\n" ],
        exit_replacing => [ $VALID_BODY, 'At exit, .* status 0', "$on_exit { _exit(0); }\n" ],
        exit_handler   => [
            $VALID_BODY, 'prints',
            "static void print_end(void) { puts(\"end\"); }\n$on_load { atexit(print_end); }\n"
        ],
    );
};

subtest 'time spent waiting does not count as an infinite loop' => sub {
    my $body =
      "static int has_slept; if (!has_slept++) poll(0, 0, 2200); has_slept = 1; $VALID_BODY";
    my $report =
      run_bucket_bench( create_candidate_option( 'waiting', $body, "#include <poll.h>\n" ) );

    is $report->{json}{bucket_bench}{candidates}[0]{status}, 'matches', 'the status';
};

subtest 'a compile or load error exits with status 2' => sub {
    my @cases = (
        [ qr/broken[.]c:3:.*undeclared/, create_candidate_option( 'broken', 'return nowhere;' ) ],
        [
            qr/\A[^\n]*empty.c" does not define a function named bucket/,
            '--candidate=' . write_temp_file( 'empty.c', "int buckets(void);\n" )
        ],
        [
            qr/two[.]c.*could not compile/s,
            '--candidate=' . write_temp_file( 'two.c', "int bucket(int a, int b);\n" )
        ],
        [
            qr/remove -fsanitize=address from \$CC and \$CFLAGS/,
            create_candidate_option( 'mine', $VALID_BODY ),
            CFLAGS => '-fsanitize=address'
        ],
        [
            qr/could not compile the built-in functions/,
            create_candidate_option( 'mine', $VALID_BODY ),
            CFLAGS => '-fno-such-option'
        ],
        [
            qr/could not (?:load|compile).*unlinked/,
            create_candidate_option( 'unlinked', 'return absent();', "int absent(void);\n" )
        ],
        [ qr/could not read/,       "--candidate=$ENV{TMPDIR}/none.c" ],
        [ qr/"clz" already exists/, create_candidate_option( 'clz', $VALID_BODY ) ],
        [
            qr/could not run "none -O2", from \$CC/,
            create_candidate_option( 'mine', $VALID_BODY ),
            CC => "$ENV{TMPDIR}/none"
        ],
    );
    for my $case (@cases) {
        my ( $message, $option, %env ) = @{$case};
        my $result = run_program( { env => \%env }, '--bucket-bench', $option );
        is_deeply [ @{$result}{qw(status stdout)} ], [ 2, q{} ], 'no report';
        like $result->{stderr}, $message, 'the error message';
    }
};

subtest 'names are not interpreted, and flags reach the compiler' => sub {
    my $name = qq{-a "b" \$(exit) `c`; 'd' ??) \xC3\xA9};
    write_temp_file( 'sibling.h', "#define LAST 1\n" );
    my $report = run_bucket_bench(
        {
            env =>
              { CC => 'cc -DONE=1', CFLAGS => q{-O1 -Wall -Wextra -Werror '-DEDGE=(500 * 2000)'} }
        },
        '--layout=1ms',
        create_candidate_option(
            $name,
            'return ns >= EDGE ? LAST * ONE : 0;',
            qq{#include "sibling.h"\n}
        )
    )->{json};

    utf8::decode($name);
    is_deeply [ @{ $report->{bucket_bench}{candidates}[0] }{qw(name status)} ],
      [ $name, 'matches' ],
      'the candidate row';
    is $report->{bucket_bench}{compiled_with}, 'cc -O2 -O1', 'the code generation flags';
};

subtest 'unoptimised code is not ranked' => sub {
    my $flags  = '-fno-strict-aliasing ' x 10 . '-O0';
    my $report = run_bucket_bench( { env => { CFLAGS => $flags } },
        create_candidate_option( 'mine', $VALID_BODY ) )->{json};
    is $report->{bucket_bench}{compiled_with}, "cc -O2 $flags", 'long flags are not truncated';
    ok find_row( $report->{findings}, id => 'unoptimised' ), 'the unoptimised finding';
    is $report->{bucket_bench}{fastest_portable}, undef, 'no fastest_portable';
};

subtest "PostgreSQL's headers" => sub {
    plan skip_all => "needs PostgreSQL's server headers" if !get_postgres_include_directory();
    my $includes = join q{},
      map { qq{#include "$_.h"\n} } qw(postgres port/pg_bitutils portability/instr_time);
    my $body = 'return Min(pg_leftmost_one_pos64(ns | 8191) - 12, 15);';
    write_temp_file( 'own.h', $includes );
    my $report =
      run_bucket_bench( create_candidate_option( 'indirect', $body, qq{#include "own.h"\n} ),
        create_candidate_option( 'patch', $body, $includes ) )->{json};
    is_deeply [ map { $_->{status} } @{ $report->{bucket_bench}{candidates} } ],
      [qw(matches matches)], 'are found, also through an indirect include';
};

subtest 'SIGTERM terminates the compiler' => sub {
    my $compiler = write_temp_file( 'slow_cc', qq{touch "\$TMPDIR/busy"; sleep 100\n} );
    my $process  = start_program( { env => { CC => "sh $compiler" } },
        '--bucket-bench', create_candidate_option( 'mine', $VALID_BODY ) );
    for ( 1 .. 2000 ) {
        last if () = glob "$ENV{TMPDIR}/*/busy";
        sleep 0.01;
    }
    kill 'TERM', $process->{pid};
    my $result = wait_for_program($process);
    is $result->{signal}, 15, 'the program is terminated by the signal';
    like $result->{stdout}, qr/partial/, 'the report is marked partial';
};

is_deeply list_temp_files(), [], 'no temporary file remains';

done_testing;
