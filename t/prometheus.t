# --format=prometheus, and the cron line and alert rules of doc/build-farm.md, with scripted clocks.
use strict;
use warnings;

use Environment qw(has_command);
use HTTP::Tiny;
use JSON::PP qw(encode_json);
use Program  qw(run_program run_program_json start_program wait_for_program wait_for_output
  use_scripted_clocks read_file write_temp_file create_temp_directory get_row);
use Test::More;

my $FAILURE_RULES = 'step clocks=system at=50e6 every=10e6 until=75e6 size=-1e4';
my $MANUAL        = read_file("$ENV{SOURCE}/doc/build-farm.md");

sub export_metrics {
    my ($rules, @arguments) = @_;
    return run_program(use_scripted_clocks($rules), @arguments, '--format=prometheus')->{stdout};
}

# Returns a hash from each series of this program in $text, without the name prefix, to its value.
sub parse_samples {
    my ($text) = @_;
    return { $text =~ /^pg_test_timing_(.*) (\S+)$/mg };
}

sub run_promtool {
    my ($options, @arguments) = @_;
    my $result = run_program({ %{$options}, command => ['promtool'] }, @arguments);
    is $result->{status}, 0, "promtool @arguments[0, 1]"
      or diag $result->{stdout}, $result->{stderr};
    return;
}

# Runs the documented cron command, with $program and $directory in place of its two paths.
sub run_cron_command {
    my ($program, $rules, $directory) = @_;
    my ($command) = $MANUAL =~ /^```crontab\n(?:\S+ ){5}([^%\n]+)\n```/m or die "no cron line\n";
    $command =~ s{/var/lib/prometheus/node-exporter}{'$directory'} or die "no directory\n";
    $command =~ s{/usr/local/bin/pg_test_timing}{'$program'}       or die "no program\n";
    return run_program({ command => [ 'sh', '-c', $command ], env => { FAKE_CLOCKS => $rules } });
}

subtest 'the metrics have the values of the JSON report, in seconds' => sub {
    my $samples  = parse_samples(export_metrics($FAILURE_RULES, '--check'));
    my $report   = run_program_json(use_scripted_clocks($FAILURE_RULES), '--check')->{json};
    my $system   = get_row($report->{clocks}, name => 'system');
    my $check    = 'check_status{check="monotonic",clock="system",finding="backward",status=';
    my %expected = (
        'verdict{verdict="pass"}'                                    => 0,
        'verdict{verdict="fail"}'                                    => 1,
        qq($check"pass"})                                            => 0,
        qq($check"fail"})                                            => 1,
        'finding{finding="backward",clock="system",severity="fail"}' => 1,
        'clock_backward_steps{clock="system"}'                       => 3,
        'clock_backward_steps{clock="rdtsc"}'                        => 0,
        'partial'                                                    => 0,
        'start_time_seconds'                                         => 1_800_000_000,
    );
    is $samples->{$_}, $expected{$_}, $_ for sort keys %expected;

    my %ns_by_metric = (
        clock_cost_seconds                  => $system->{cost_ns},
        clock_resolution_seconds            => $system->{resolution_ns},
        clock_largest_backward_step_seconds => $system->{largest_backward_ns},
    );
    cmp_ok abs($samples->{qq($_\{clock="system"})} * 1e9 / $ns_by_metric{$_} - 1), '<', 0.02, $_
      for sort keys %ns_by_metric;
    is scalar(grep { /^check_status/ && $samples->{$_} } keys %{$samples}),
      scalar @{ $report->{checks} }, 'each check has one status';
};

subtest 'a value that was not measured has no sample' => sub {
    my $bound = 'cross_cpu_skew_bound_seconds{clock="system"}';
    cmp_ok parse_samples(export_metrics('cpus size=2', '--check'))->{$bound}, '>', 0, 'two CPUs';
    my $samples = parse_samples(export_metrics('cpus size=1; no_rdtscp', '--check'));
    ok exists $samples->{'clock_cost_seconds{clock="system"}'},  'the cost of a readable clock';
    ok !exists $samples->{'clock_cost_seconds{clock="rdtscp"}'}, 'no cost of a missing clock';
    ok !exists $samples->{$bound},                               'no bound on one CPU';
};

subtest 'promtool accepts the metrics' => sub {
    plan skip_all => 'needs promtool' if !has_command('promtool');
    for my $case (
        [ q{},               '-d',      '20ms' ],
        [ $FAILURE_RULES,    '--check', qq{--label=a"b\\c\nd\e\xC3\xA9} ],
        [ 'freeze',          '--check' ],
        [ 'coarse size=4e6', '--check', '--max-cost=1ns', '--max-resolution=1ns' ],
        [ 'error clocks=os', '--check', '--clock=all',    '-d', '20ms' ],
      )
    {
        my $text   = export_metrics(@{$case});
        my @series = $text =~ /^([^#].*) \S+$/mg;
        like $text, qr/^pg_test_timing_verdict/m, "metrics for '$case->[0]'";
        is scalar @series, scalar keys %{ parse_samples($text) }, 'each series is unique';
        run_promtool({ stdin => write_temp_file('metrics', $text) }, qw(check metrics));
    }
};

subtest 'the cron line replaces the file only with a complete report' => sub {
    my $directory = create_temp_directory();
    my $path      = "$directory/clocks.prom";
    my $result    = run_cron_command($ENV{SCRIPTED}, q{}, $directory);

    is "$result->{stdout}$result->{stderr}",                         q{}, 'a pass sends no mail';
    is parse_samples(read_file($path))->{'verdict{verdict="pass"}'}, 1,   'a pass is exported';

    my $old_inode = (stat $path)[1];
    run_cron_command($ENV{SCRIPTED}, $FAILURE_RULES, $directory);
    my $text = read_file($path);
    is parse_samples($text)->{'verdict{verdict="fail"}'}, 1, 'a failure is exported';
    isnt((stat $path)[1], $old_inode, 'the file is replaced, not rewritten');

    run_cron_command("$directory/missing", q{}, $directory);
    is read_file($path), $text, 'an error keeps the previous file';
};

subtest "node_exporter's textfile collector serves the metrics" => sub {
    plan skip_all => 'needs node_exporter' if !has_command('node_exporter');
    my $directory = create_temp_directory();
    run_cron_command($ENV{SCRIPTED}, $FAILURE_RULES, $directory);
    run_program(
        { %{ use_scripted_clocks(q{}) }, stdout => "$directory/labelled.prom" },
        qw(-d 20ms --format=prometheus),
        qq{--label=a"b\nc}
    );

    my $exporter = start_program(
        { command => ['node_exporter'] },
        qw(--web.listen-address=127.0.0.1:0 --collector.disable-defaults --collector.textfile),
        "--collector.textfile.directory=$directory"
    );
    my $listening = qr/address=(127[.]0[.]0[.]1:[1-9]\d*)\s/;
    my ($address) = wait_for_output($exporter, stderr => $listening) =~ $listening;
    my $page =
      HTTP::Tiny->new(proxy => undef, http_proxy => undef)->get("http://$address/metrics")
      ->{content};
    kill 'TERM', $exporter->{pid};
    unlike wait_for_program($exporter)->{stderr}, qr/level=error/i, 'no error in its log';

    my $samples = parse_samples($page);
    like $page, qr/^node_textfile_scrape_error 0$/m, 'both files are parsed';
    is scalar keys %{$samples},
      scalar(map { keys %{ parse_samples(read_file($_)) } } glob "'$directory/*.prom'"),
      'every series is served';
    is $samples->{'verdict{verdict="fail"}'},                 1, "the cron job's verdict";
    is $samples->{'verdict{label="a\"b\nc",verdict="fail"}'}, 0, 'the labelled verdict';
};

# Returns a promtool test in which the metrics of a run with $rules are scraped for two hours.
# The rule test's clock starts at 0, so the run's start time is replaced with 0.
sub create_alert_test {
    my ($rules, %alerts_by_time) = @_;
    my $samples =
      { %{ parse_samples(export_metrics($rules, '--check')) }, start_time_seconds => 0 };
    return {
        interval     => '1m',
        input_series => [
            map {
                { series => "pg_test_timing_$_", values => sprintf '%.9f+0x120', $samples->{$_} }
              }
              sort keys %{$samples}
        ],
        promql_expr_test => [
            map {
                {
                    expr        => 'count by (alertname) (ALERTS{alertstate="firing"})',
                    eval_time   => $_,
                    exp_samples => [
                        map { { labels => qq({alertname="$_"}), value => 1 } }
                          @{ $alerts_by_time{$_} }
                    ],
                }
            } sort keys %alerts_by_time
        ],
    };
}

subtest 'the alert rules fire for a failure and for a stale file' => sub {
    plan skip_all => 'needs promtool' if !has_command('promtool');
    my ($rules) = $MANUAL =~ /^```yaml\n(.*?)^```/ms;
    my $path    = write_temp_file('rules.yml', $rules);
    my @tests   = (
        create_alert_test(q{}, '10m' => [], '100m' => ['ClockCheckStale']),
        create_alert_test($FAILURE_RULES, '10m' => ['ClockFault']),
    );

    run_promtool({}, qw(check rules), $path);
    run_promtool({}, qw(test rules),
        write_temp_file('tests.yml', encode_json({ rule_files => [$path], tests => \@tests })));
};

done_testing;
