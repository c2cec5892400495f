# The HTML reports of scripted machines, healthy and faulty.
use strict;
use warnings;

use HtmlReport qw(run_html_report extract_charts extract_text extract_answer);
use Program    qw(run_program use_scripted_clocks write_temp_file);
use Test::More;

my $BACKWARD_RULES = 'step clocks=system at=20e6 every=5e6 size=-1e4';

subtest 'a healthy machine' => sub {
    my $page             = run_html_report(use_scripted_clocks(q{}), '-d', '0.1');
    my $expected_verdict = $ENV{SANITIZED} ? 'warn' : 'pass';
    like extract_answer($page), qr/Verdict: $expected_verdict .*track_io_timing/,
      'the advice comes first';
    like extract_text($page), qr/track_io_timing.*Histogram of timing/,
      "before PostgreSQL's blocks";
};

for my $mode ([ '-d', '0.1' ], ['--check']) {
    subtest "a faulty machine, with $mode->[0]" => sub {
        my $saved =
          run_program(use_scripted_clocks($BACKWARD_RULES), @{$mode}, '--format=json')->{stdout};
        for my $page (
            run_html_report(use_scripted_clocks($BACKWARD_RULES), @{$mode}),
            run_html_report('--compare',                          write_temp_file('saved', $saved))
          )
        {
            like extract_answer($page), qr/Verdict: fail .*fail backward, system/,
              'the fault comes first';
            ok scalar(extract_charts($page)), 'and there are charts';
        }
    };
}

subtest 'no clock works' => sub {
    my $saved = run_program(use_scripted_clocks('freeze clocks=os; freeze clocks=tsc'),
        '--check', '--format=json');
    like extract_answer(run_html_report('--compare', write_temp_file('saved', $saved->{stdout}))),
      qr/Verdict: fail .*frozen/,
      'the report has the frozen finding';
};

done_testing;
