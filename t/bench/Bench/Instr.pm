# Compares the models of --instr-bench with the overhead measured in PostgreSQL: in POSTGRES_BIN or
# Debian's version, in 18 from conda-forge, and in the colon-separated POSTGRES_BIN_DIRECTORIES.
package Bench::Instr;

use strict;
use warnings;

use BenchTools qw(compute_median print_metric check_at_most time_program
  get_postgres_bin_directory);
use List::Util qw(max min pairs);
use PostgresServer;
use Program qw(get_row);

my $PAIR_COUNT = 600;
my @PLANS      = (
    'count(*)'  => 'SELECT count(*) FROM big',
    'limit'     => 'SELECT count(*) FROM (SELECT i FROM big LIMIT 1000000) s',
    'hash join' => 'SELECT sum(i) FROM big JOIN small USING (k)',
);

# Returns the median cost of $model over its stable rows in $reports, or over all its rows if none
# is stable.
sub get_model_ns {
    my ($reports, $model) = @_;
    my @rows        = map  { get_row($_->{instrumentation}, name => $model) } @{$reports};
    my @stable_rows = grep { $_->{stable} } @rows;

    return compute_median(map { $_->{ns} } @stable_rows ? @stable_rows : @rows);
}

# Prints the error of $model_ns relative to the median of @{$server_ns}. A $max_error_percent of 0
# means that there is no target.
sub print_model_error {
    my ($name, $model_ns, $server_ns, $max_error_percent) = @_;
    my $error_percent = 100 * ($model_ns / compute_median(@{$server_ns}) - 1);

    print_metric(
        "$name: model, server",
        '%.1f ns, %.1f ns (%.1f to %.1f), %+.0f%%',
        $model_ns,
        compute_median(@{$server_ns}),
        min(@{$server_ns}),
        max(@{$server_ns}),
        $error_percent
    );
    check_at_most("$name: error", '%.0f%%', abs $error_percent, $max_error_percent)
      if $max_error_percent;
    return;
}

# Alternates between $server and --instr-bench, whose reports are appended to @{$reports}. Returns
# the server's overhead on an uncontended core, which is what a stable model predicts.
sub measure_io_timing {
    my ($name, $server, $reports) = @_;
    my (@own_reports, @overheads);

    for (1 .. 3) {
        push @own_reports, time_program('--instr-bench');
        push @overheads,   $server->measure_io_timing_ns($PAIR_COUNT);
    }
    my @server_ns = map { $_->{uncontended} } @overheads;

    print_model_error("$name, io_timing", get_model_ns(\@own_reports, 'io_timing'), \@server_ns, 0);
    print_metric('  server, including contended pairs',
        '%.1f ns', compute_median(map { $_->{all} } @overheads));
    push @{$reports}, @own_reports;
    return compute_median(@server_ns);
}

sub compare_node_models {
    my ($server, $reports, $plan, $query) = @_;
    my @overheads = map { $server->measure_node_overhead_ns($query) } 1 .. 3;

    for my $model (qw(node_timing node_usage_diff)) {
        print_model_error(
            "$plan, $model",
            get_model_ns($reports, $model),
            [ map { $_->{$model} } @overheads ],
            $model eq 'node_timing' ? 15 : 0
        );
    }
    return;
}

# Returns [bin directory, initdb options...] for each additional cluster.
sub list_other_clusters {
    my $version_18_directory = "$ENV{BUILD}/postgresql-18/bin";
    my @checksum_options = -d $version_18_directory ? qw(--data-checksums --no-data-checksums) : ();

    return (map { [ $version_18_directory, $_ ] } @checksum_options),
      map { [$_] } split /:/, $ENV{POSTGRES_BIN_DIRECTORIES} // q{};
}

sub run_benchmark {
    my $server = PostgresServer->new(get_postgres_bin_directory());
    my @reports;
    my @server_ns = measure_io_timing($server->get_version, $server, \@reports);

    compare_node_models($server, \@reports, @{$_}) for pairs @PLANS;
    for my $cluster (list_other_clusters()) {
        my ($directory, @options) = @{$cluster};

        $server = PostgresServer->new($directory, @options);
        push @server_ns,
          measure_io_timing(join(q{ }, $server->get_version, @options), $server, \@reports);
    }
    print_model_error(
        'all servers, io_timing',
        get_model_ns(\@reports, 'io_timing'),
        \@server_ns, 20
    );
    return check_at_most('maximum elapsed time',
        '%.2f s', max(map { $_->{elapsed_seconds} } @reports), 2);
}

1;
