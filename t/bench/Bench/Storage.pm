# Compares --io-bench with fio, on the file system of the build directory.
package Bench::Storage;

use strict;
use warnings;

use BenchTools qw(compute_median print_metric check_at_most time_command time_program
  run_with_busy_loops get_first_cpu);
use JSON::PP   qw(decode_json);
use List::Util qw(max);
use Program    qw(get_row);

# A fast device's latency differs between CPUs.
my $CPU = get_first_cpu();

# Like --io-bench, fio reads 1/8 of the file per pass, so that it never rereads a cached block.
sub measure_fio_median_ns {
    my ($is_direct) = @_;
    my $result = time_command(
        'fio', "--directory=$ENV{BUILD}", "--direct=$is_direct", "--cpus_allowed=$CPU",
        map { "--$_" }
          qw(name=random ioengine=psync rw=randread bs=8k size=256m io_size=32m loops=3 unlink=1
          randrepeat=0 output-format=json)
    );
    return decode_json($result->{stdout})->{jobs}[0]{read}{clat_ns}{percentile}{'50.000000'};
}

sub get_half_width_percent {
    my ($report, $bytes) = @_;
    my ($low,    $high) = @{ get_row($report->{io_overhead}, bytes => $bytes)->{timing}{share_ci} };
    return 100 * ($high - $low) / 2;
}

sub compare_with_fio {
    my ($name, $reports, $fio_ns) = @_;
    my @medians_ns = map { get_row($_->{io}, name => $name)->{p50_ns} } @{$reports};

    print_metric(
        "median of $name: pg_test_timing, fio",
        '%.1f us, %.1f us',
        compute_median(@medians_ns) / 1e3,
        compute_median(@{$fio_ns}) / 1e3
    );
    return check_at_most('relative difference',
        '%.1f%%',
        100 * abs(compute_median(map { $medians_ns[$_] / $fio_ns->[$_] } 0 .. $#medians_ns) - 1),
        15);
}

sub measure_with_busy_loop {
    my ($idle_report) = @_;
    my ($busy_report) =
      run_with_busy_loops(sub { time_program("--io-bench=$ENV{BUILD}", "--cpu=$CPU") }, $CPU);

    for my $name (qw(cached random)) {
        print_metric(
            "p99.9 of $name: idle, with a busy loop",
            '%.0f us, %.0f us',
            map { get_row($_->{io}, name => $name)->{p999_ns} / 1e3 } $idle_report, $busy_report
        );
    }
    return;
}

sub run_benchmark {
    my (@reports, @fio_ns, @fio_direct_ns);

    for (1 .. 5) {
        push @reports, time_program("--io-bench=$ENV{BUILD}", "--cpu=$CPU");
        push @fio_ns,  measure_fio_median_ns(0);
        push @fio_direct_ns, measure_fio_median_ns(1)
          if get_row($reports[-1]{io}, name => 'random_direct')->{available};
    }
    check_at_most('maximum elapsed time', '%.1f s', max(map { $_->{elapsed_seconds} } @reports),
        10);
    compare_with_fio(random        => \@reports, \@fio_ns);
    compare_with_fio(random_direct => \@reports, \@fio_direct_ns) if @fio_direct_ns == @reports;
    measure_with_busy_loop($reports[-1]);
    for my $kilobytes (8, 128) {
        check_at_most(
            "maximum half-width of the overhead's range, $kilobytes kB",      '+/-%.2f%%',
            max(map { get_half_width_percent($_, 1024 * $kilobytes) } @reports), 0.5
        );
    }
    return;
}

1;
