# --help, the manual page, the completion and the docs list the options and findings in the source.
use strict;
use warnings;

use Environment qw(has_command);
use List::Util  qw(uniq);
use Program     qw(run_program read_file);
use Reports     qw(assert_nonempty);
use Test::More;

sub read_source { my ($path) = @_; return read_file("$ENV{SOURCE}/$path") }
sub sort_unique_strings { my @words = @_; return [ sort(uniq(@words)) ] }

my $help    = run_program('--help')->{stdout};
my $options = sort_unique_strings(assert_nonempty('options', $help =~ /^ +(?:-\w, )?(--[a-z-]+)/mg));

is_deeply $options,
  sort_unique_strings(map { "--$_" } read_source('src/cli/option_table.c') =~ /^ +[{]"([a-z-]+)"/mg),
  '--help lists the options that are parsed';
is_deeply sort_unique_strings(
    read_source('doc/pg_test_timing.1.scd') =~ /^(?:[*]-\w[*], )?[*](--[a-z-]+)[*]/mg),
  $options, 'the manual page lists the same options';
is_deeply sort_unique_strings($help =~ /(--[a-z-]+)/g), $options, '--help mentions no others';

sub get_completions {
    my @words  = @_;
    my $script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
      . '_pg_test_timing; printf "%s\n" "${COMPREPLY[@]}"';
    my $file = "$ENV{SOURCE}/src/extras/completion.bash";
    return [
        split q{ },
        run_program({ command => [ 'bash', '-c', $script, 'bash', $file, $ENV{PROGRAM}, @words ] })
          ->{stdout}
    ];
}

SKIP: {
    skip 'needs bash', 7 if !has_command('bash');
    is_deeply sort_unique_strings(map { s/=$//r } @{ get_completions('--') }), $options,
      'completion of options';
    is_deeply get_completions(qw(--format = j)), ['json'],       'completion of formats';
    is_deeply get_completions(qw(--format = p)), ['prometheus'], 'completion of the metrics format';
    is_deeply get_completions(qw(--fail-on =)),  [qw(fail warn)], 'completion of severities';
    is_deeply get_completions('--explain', "$ENV{SOURCE}/READ"), ["$ENV{SOURCE}/README"],
      'completion of plan files';
    is_deeply get_completions(qw(--layout = f)), ['fio'], 'completion of layouts';
    is_deeply get_completions('--clock', q{=}, 'all,syst'), ['all,system'],
      'completion of clock lists';
}

my ($findings_path) = glob "'$ENV{SOURCE}/src/*/findings.h'";
my ($finding_macro) = read_file($findings_path) =~ /define ALL_FINDINGS(.*?)\n\n/s;
is_deeply sort_unique_strings(read_source('doc/findings.md') =~ /^[|] `(\w+)` /mg),
  sort_unique_strings(assert_nonempty('finding ids', $finding_macro =~ /FINDING[(](\w+),/g)),
  'every finding is documented';

done_testing;
