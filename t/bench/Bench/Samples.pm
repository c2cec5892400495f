# Compares the --samples parser with mawk on each file format, and with DuckDB on pgbench logs.
package Bench::Samples;

use strict;
use warnings;

use BenchTools qw(compute_median print_metric check_at_most check_at_least time_command
  time_program);
use Carp       qw(croak);
use List::Util qw(min max);
use Program    qw(create_temp_directory);

my $PGBENCH_LINES = 20e6;
my $OTHER_BYTES   = 40e6;
my $BLOCK_LINES   = 50_000;

sub generate_latency_us { return 2**(6 + rand 6) }

# Each format is [header, line generator, overrides...]. The generator receives the line number in
# $_. The overrides are footer, options (for pg_test_timing), mawk (its options), lines (per block)
# and copies (of the block).
my %FORMATS = (
    pgbench => [
        q{},
        sub {
            sprintf "%d %d %d 0 %d %d\n", rand 16, $_, generate_latency_us(), 1767225600 + $_ / 1e4,
              rand 1e6;
        }
    ],
    fio => [ q{}, sub { sprintf "%d, %d, 0, 8192, 0\n", $_ / 10, 1000 * generate_latency_us() } ],
    list                   => [ "lat_ns\n", sub { sprintf "%d\n", 1000 * generate_latency_us() } ],
    'list of short values' => [ "lat_us\n", sub { sprintf "%d\n", generate_latency_us() } ],
    'list with units'      => [ q{}, sub { sprintf "%.3f ms\n", generate_latency_us() / 1000 } ],
    csv                    => [
        "id,query,lat_us\n",
        sub { sprintf "%d,select_%d,%.1f\n", $_, rand 50, generate_latency_us() }
    ],
    'quoted csv, decimal commas' => [
        qq{"id";"query";"Latency (ms)"\r\n},
        sub { sprintf qq{"%d";"a; b";"%d,%04d"\r\n}, $_, generate_latency_us() / 1000, rand 1e4 }
    ],
    psql => [
        "   id   | lat_ms\n--------+--------\n",
        sub { sprintf " %6d | %6.3f\n", $_, generate_latency_us() / 1000 }
    ],
    'pg_stat_io_histogram' => [
        " bucket_latency_us | bucket_count\n",
        sub {
            sprintf " %-17s | %12d\n", '[' . (8 << $_ % 12) . q{,} . (16 << $_ % 12) . ')',
              rand 1e5;
        }
    ],
    'server log' => [
        q{},
        sub {
            sprintf "2026-05-02 11:00:01.250 UTC [%d] LOG:  duration: %.3f ms  statement: %s\n",
              rand 1e5, generate_latency_us() / 1000, 'SELECT' . ' a,' x rand 20;
        }
    ],
    csvlog => [
        q{},
        sub {
            sprintf '2026-05-02 11:00:01.250 UTC,"app","shop",%d,"[local]",6b3b.35ee,1,"SELECT",'
              . qq{2026-05-02 11:00:01 UTC,16/2,0,LOG,00000,"duration: %.3f ms",,,,,,,,,"psql"\n},
              rand 1e5, generate_latency_us() / 1000;
        }
    ],
    jsonlog => [
        q{},
        sub {
            sprintf qq({"pid":%d,"error_severity":"LOG","message":"duration: %.3f ms"}\n),
              rand 1e5, generate_latency_us() / 1000;
        }
    ],
    'psql timing' => [
        q{},
        sub {
            sprintf " abalance | name\n----------+------\n %8d | abcd\n(1 row)\n\nTime: %.3f ms\n",
              rand 1e6, generate_latency_us() / 1000;
        }
    ],
    'list with three decimals' =>
      [ "lat_ms\n", sub { sprintf "%.3f\n", generate_latency_us() / 10 } ],
    'pgbench with failures' => [
        q{},
        sub {
            sprintf "%d %d %s 0 1767225600 %d\n", rand 16, $_,
              rand() < 0.5 ? 'serialization' : int generate_latency_us(), rand 1e6;
        }
    ],
    ping => [
        q{},
        sub {
            sprintf "64 bytes from ::1: icmp_seq=%d ttl=64 time=%.3f ms\n", $_,
              generate_latency_us() / 1000;
        }
    ],
    strace => [
        q{},
        sub {
            sprintf qq{pread64(5, "ab"..., 8192, %d) = 8192 <%.6f>\n}, $_,
              generate_latency_us() / 1e6;
        }
    ],
    bcc => [
        "     usecs               : count     distribution\n",
        sub {
            sprintf "%10d -> %-10d : %-8d |%-40s|\n", 2 << $_ % 12, (4 << $_ % 12) - 1, rand 1e5,
              q{*} x rand 40;
        }
    ],
    bpftrace => [
        "\@usecs:\n",
        sub {
            sprintf "[%d, %d) %12d |%-52s|\n", 2 << $_ % 8, 4 << $_ % 8, rand 1e5, q{@} x rand 52;
        }
    ],
    'value and count' =>
      [ "lat_us,count\n", sub { sprintf "%d,%d\n", generate_latency_us(), rand 1e3 } ],
    '1,600 columns' => [
        join(q{,}, map { "c$_" } 2 .. 1600) . ",lat_us\n",
        sub {
            join(q{,}, map { int rand 100 } 1 .. 1600) . "\n";
        },
        lines => 200,
        mawk  => ['-F,']
    ],
    '--after' => [
        q{},
        sub {
            sprintf qq({"id": %d, "latency_ms": %.3f, "ok": true}\n), $_,
              generate_latency_us() / 1000;
        },
        options => ['--after=latency_ms']
    ],
    Prometheus => [
        q{},
        sub {
            sprintf qq(io_seconds_bucket{disk="%d",le="%s"} %d\n), ($_ - 1) / 5,
              (qw(+Inf 0.001 0.01 0.1 1))[ $_ % 5 ], 100 * (($_ - 1) % 5) + rand 100;
        },
        lines  => 1e6,
        copies => 1
    ],
    hgrm => [
        "Value Percentile TotalCount 1/(1-Percentile)\n",
        sub {
            sprintf "%12.3f %14.12f %10d %14.2f\n", int($_ / 500), $_ / 1e6, $_,
              1e6 / (1e6 + 1 - $_);
        },
        lines   => 1e6,
        copies  => 1,
        options => ['--unit=us']
    ],
    'fio json+' => [
        qq({\n  "fio version" : "fio-3.33",\n  "jobs" : [\n),
        sub {
            my $bins = join ",\n",
              map { sprintf '%12s"%d" : %d', q{}, 1000 * $_, rand 1e3 } 1 .. 800;
            qq(    {"read" : {"clat_ns" : {"bins" : {\n$bins\n    }}}},\n);
        },
        lines  => 100,
        copies => 10,
        footer => "    {}\n  ]\n}\n"
    ],
);

my $path = create_temp_directory() . '/latencies';

# Writes $copies copies of one block of lines in the format $name to $path, and returns the format's
# overrides. The block is too long for a branch predictor to learn.
sub write_samples_file {
    my ($name, $copies) = @_;
    my ($header, $generate_line, %overrides) = @{ $FORMATS{$name} };
    my $block = join q{}, map { $generate_line->() } 1 .. $overrides{lines} // $BLOCK_LINES;

    open my $file, '>', $path or croak "$path: $!";
    print {$file} $header;
    print {$file} $block for 1 .. $copies // $overrides{copies} // $OTHER_BYTES / length $block;
    print {$file} $overrides{footer} // q{};
    $file->flush && $file->sync && close $file || croak "$path: $!";
    return %overrides;
}

sub time_samples_run {
    my @options = @_;
    return time_program('--bucket-bench', "--samples=$path", @options);
}

# Prints the query's elapsed seconds, excluding the startup of Python and DuckDB.
my $DUCKDB_SCRIPT = <<'PYTHON';
import duckdb, sys, time
duckdb.execute("SET threads = 2")
duckdb.execute("SET enable_progress_bar = false")
start_time = time.perf_counter()
duckdb.execute("""SELECT floor(log2(column2)), count(*)
    FROM read_csv(?, delim = ' ', header = false) GROUP BY 1""", [sys.argv[1]]).fetchall()
print(time.perf_counter() - start_time)
PYTHON

sub measure_mawk_seconds {
    my @options = @_;
    return time_command('mawk', @options, '{ sum += $3 } END { print sum }', $path)
      ->{elapsed_seconds};
}

sub run_benchmark {
    srand 1;
    write_samples_file('pgbench', 1);
    my $fixed_seconds = min(map { time_samples_run()->{elapsed_seconds} } 1 .. 5);

    write_samples_file('pgbench', $PGBENCH_LINES / $BLOCK_LINES);
    my (@reports, @duckdb_seconds);
    for (1 .. 3) {
        push @reports, time_samples_run();
        my $duckdb_result =
          time_command("$ENV{BUILD}/duckdb/bin/python", '-c', $DUCKDB_SCRIPT, $path);
        croak "DuckDB: $duckdb_result->{stderr}" if $duckdb_result->{status};
        push @duckdb_seconds, 0 + $duckdb_result->{stdout};
    }
    croak "parsed $reports[0]{samples}{count} samples, expected $PGBENCH_LINES"
      if $reports[0]{samples}{count} != $PGBENCH_LINES;
    my $total_seconds = compute_median(map { $_->{elapsed_seconds} } @reports);

    print_metric(
        '20 million pgbench lines: pg_test_timing, DuckDB, mawk',
        '%.2f s, %.2f s, %.2f s',
        $total_seconds, compute_median(@duckdb_seconds),
        measure_mawk_seconds()
    );
    check_at_least(
        'speedup of the whole command over DuckDB',       '%.1fx',
        compute_median(@duckdb_seconds) / $total_seconds, 2
    );
    my $peak_rss_mb = $reports[0]{peak_rss_mb};

    # The parse time is linear if a quarter of the lines takes a quarter of the time.
    write_samples_file('pgbench', $PGBENCH_LINES / $BLOCK_LINES / 4);
    my $quarter_seconds = compute_median(map { time_samples_run()->{elapsed_seconds} } 1 .. 3);
    check_at_most('time per line, 20 against 5 million lines', '%.2fx',
        ($total_seconds - $fixed_seconds) / (4 * ($quarter_seconds - $fixed_seconds)), 1.5);

    for my $name (sort keys %FORMATS) {
        my %overrides = write_samples_file($name);
        @reports = map { time_samples_run(@{ $overrides{options} // [] }) } 1 .. 3;
        my $parse_seconds = min(map { $_->{elapsed_seconds} } @reports) - $fixed_seconds;
        my $mawk_seconds  = min(map { measure_mawk_seconds(@{ $overrides{mawk} // [] }) } 1 .. 3);
        my @metric        = ("speedup over mawk: $name", '%.1fx', $mawk_seconds / $parse_seconds);

        # mawk only splits the lines of fio's report, whereas pg_test_timing parses the report as
        # JSON.
        $name eq 'fio json+' ? print_metric(@metric) : check_at_least(@metric, 1);
        $peak_rss_mb = max($peak_rss_mb, $reports[0]{peak_rss_mb});
    }
    check_at_most('peak RSS over all formats', '%.1f MB', $peak_rss_mb, 32);
    unlink $path;
    return;
}

1;
