# --format=html, on the host's clocks. Also runs under emulation.
use strict;
use warnings;

use Environment qw(skip_without_json);
use HtmlReport  qw(run_html_report extract_charts extract_answer);
use JSON::PP    qw(decode_json encode_json);
use Program     qw(read_file write_temp_file create_temp_directory);
use Reports     qw(assert_nonempty);
use Test::More;

my $MARKUP  = q{<img src=x onerror='a()'>&};
my $ESCAPED = q{&lt;img src=x onerror='a()'&gt;&amp;};

sub get_saved_path { my ($mode) = @_; return "$ENV{SOURCE}/t/data/v1-$mode.json" }

# Returns the chart types in $page, such as "bars bins".
sub get_chart_types {
    my ($page)        = @_;
    my %class_by_type = (bars => 'solid|hollow', bins => 'bin', edges => 'edge');
    my $charts        = join q{}, extract_charts($page);
    return join q{ },
      grep { $charts =~ /class="(?:$class_by_type{$_})\b/ } sort keys %class_by_type;
}

# Returns a deep copy of $value with each string and number mapped by $callback->($scalar, $is_string).
sub map_scalars {
    my ($value, $callback) = @_;
    return [ map { map_scalars($_, $callback) } @{$value} ] if ref $value eq 'ARRAY';
    return { map { $_ => map_scalars($value->{$_}, $callback) } keys %{$value} }
      if ref $value eq 'HASH';
    return ref $value
      || !defined $value ? $value : $callback->($value, encode_json([$value]) =~ /"/);
}

my $latencies = write_temp_file('latencies', join q{}, map { "$_ us\n" } 1 .. 2000);
for my $case (
    [ qr/bars bins/,  '-d', '0.1' ],
    [ qr/bars/,       '--check' ],
    [ qr/bars/,       '--bucket-bench' ],
    [ qr/bins edges/, '--bucket-bench', "--samples=$latencies" ],
    [ qr/bars/,       '--instr-bench' ],
    [ qr/bins/,       '--io-bench=' . create_temp_directory(), '--file-size=2' ]
  )
{
    my ($charts, @arguments) = @{$case};
    subtest $arguments[0] => sub {
        my $page = run_html_report(@arguments);
        like extract_answer($page),  qr/Verdict: \w/, 'the verdict comes first';
        like get_chart_types($page), $charts,         'the chart types';
    };
}

subtest 'a saved report' => sub {
    skip_without_json();
    my %charts = (
        'default'      => 'bars bins',
        'check'        => 'bars bins',
        'bucket-bench' => 'bars bins',
        'instr-bench'  => 'bars',
        'io-bench'     => 'bins',
        'compare'      => 'bars',
    );
    is get_chart_types(run_html_report('--compare', get_saved_path($_))), $charts{$_}, $_
      for sort keys %charts;
};

subtest 'a comparison has a row for each machine' => sub {
    skip_without_json();
    for my $count (2, 30) {
        my $page = run_html_report('--compare', (get_saved_path('check')) x $count);
        like extract_answer($page), qr/Nothing (?:changed|differs)/, 'the answer';
        is scalar(() = (extract_charts($page))[0] =~ /class="solid"/g), $count, "$count bars";
    }
};

subtest 'a chart reports a tie only for a compared metric' => sub {
    skip_without_json();
    my $render_charts = sub {
        my $page = run_html_report('--compare', map { get_saved_path($_) } $_[0], 'check');
        return join q{}, assert_nonempty('charts', extract_charts($page));
    };
    like $render_charts->('check'),      qr/\btie\b/, 'both reports have the metric';
    unlike $render_charts->('io-bench'), qr/\btie\b/, 'only the second has it';
};

subtest 'bars are to scale' => sub {
    skip_without_json();
    my $report = decode_json(read_file(get_saved_path('check')));
    $report->{clocks} = [ map { +{ name => "c$_", cost_ns => $_ } } 20, 40, 75 ];
    my ($chart) =
      extract_charts(run_html_report('--compare', write_temp_file('scale', encode_json($report))));
    my %ticks      = reverse $chart =~ /class="dim middle" x="([\d.]+)%"[^>]*>([^<]+)/g;
    my $origin     = $ticks{0};
    my @bar_widths = $chart =~ /class="solid" x="$origin%" y="[\d.]+" width="([\d.]+)%"/g;
    is_deeply [ map { sprintf '%.2f', $origin + $_ } @bar_widths[ 0, 1 ] ],
      [ @ticks{ '20 ns', '40 ns' } ],
      'each bar ends at its axis tick';
};

subtest 'report strings are escaped, and extreme numbers stay within the chart' => sub {
    skip_without_json();
    my @numbers = (0, -1, 1e-300, 1.7e308, -1.7e308, 3, 1e9);
    srand 1;
    for my $mode (qw(default bucket-bench io-bench compare)) {
        my $report = map_scalars(decode_json(read_file(get_saved_path($mode))),
            sub { $_[1] ? qq{$MARKUP"\e\x{FFFF}$_[0]} : $numbers[ rand @numbers ] });
        my $file = write_temp_file('markup', encode_json({ %{$report}, format_version => 1 }));
        like run_html_report('--compare', ($file) x $_), qr/\Q$ESCAPED\E/, "$_ of $mode" for 1 .. 3;
    }
};

subtest "a file name is escaped" => sub {
    plan skip_all => 'Windows forbids < and > in file names' if $ENV{HOST_SYSTEM} eq 'windows';
    my $file = write_temp_file($MARKUP, read_file($latencies));
    like run_html_report('--bucket-bench', "--samples=$file"), qr/\Q$ESCAPED\E/, 'escaped';
};

done_testing;
