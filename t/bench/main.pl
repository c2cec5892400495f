# Runs the benchmark parts named in @ARGV, or all in alphabetical order, and prints each metric with
# its target. Each file Bench/Name.pm is the part "name", and defines Bench::Name::run_benchmark.
use strict;
use warnings;

use File::Basename qw(basename);
use File::Glob     qw(bsd_glob);
use FindBin        qw($Bin);
use Module::Load   qw(load);
use Program        qw(run_program);

my %benchmark_by_name;
for my $module_name (map { basename($_, '.pm') } bsd_glob("$Bin/Bench/*.pm")) {
    my $package = "Bench::$module_name";
    load($package);
    $benchmark_by_name{ lc $module_name } = $package->can('run_benchmark')
      // die "$package does not define run_benchmark\n";
}
my @part_names = sort keys %benchmark_by_name;

for my $name (@ARGV) {
    die "unknown part \"$name\"; expected one of: @part_names\n" if !$benchmark_by_name{$name};
}
STDOUT->autoflush(1);
print run_program('--check', '-d', '1ms')->{stdout} =~ /^(Host: .*\n)/m;
for my $name (@ARGV ? @ARGV : @part_names) {
    print "\n$name\n";
    $benchmark_by_name{$name}->();
}
