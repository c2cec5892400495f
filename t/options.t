# The command line: help, version and usage errors. Needs no JSON, and no clock is read.
use strict;
use warnings;

use Program qw(run_program find_long_lines);
use Test::More;

my $help = run_program('--help');
is $help->{status}, 0, '--help succeeds';
like $help->{stdout}, qr/^ +-d, --duration/m, 'and lists the options';
is_deeply find_long_lines($help->{stdout}), [], 'and fits 80 columns';
is run_program(@{$_})->{stdout}, $help->{stdout}, "@{$_}"
  for ['-h'], ['-?'], [ '-d', 'x', '--help' ], [ '--nonsense', 'word', '-h' ];
like run_program(@{$_})->{stdout}, qr/\Apg_test_timing \d+[.]\d+[.]\d+\n\z/, "@{$_}"
  for ['--version'], [ '--check', '-V' ];

my $duration_range     = '--duration must be in range 1..4294967295 seconds; fractions';
my %error_by_arguments = (
    '-d x'                         => 'invalid argument for option --duration',
    '-d -1'                        => 'invalid argument for option --duration',
    '-d nan'                       => 'invalid argument for option --duration',
    '-d 3parsecs'                  => 'invalid argument for option --duration',
    '-d 0'                         => $duration_range,
    '-d 4294967296'                => $duration_range,
    '-d'                           => 'option --duration needs an argument',
    '-c x'                         => 'invalid argument for option --cutoff',
    '-c 100.1'                     => '--cutoff must be in range 0..100',
    'word'                         => 'too many command-line arguments (first is "word")',
    '--io-bench dir'               => 'too many command-line arguments (first is "dir"); a dir',
    '--nonsense'                   => 'unrecognized option "--nonsense"',
    '-x'                           => 'unrecognized option "-x"',
    '--check=1'                    => 'option --check takes no argument',
    '--clock=system,sundial'       => 'invalid argument for option --clock: "sundial"',
    '--format=xml'                 => 'invalid argument for option --format',
    '--cpu=99999'                  => 'invalid argument for option --cpu',
    '--check --bucket-bench'       => 'options --check and --bucket-bench cannot be used together',
    '--check --max-cost=0'         => 'invalid argument for option --max-cost',
    '--max-cost=1us'               => 'option --max-cost requires --check',
    '--bucket-bench -d 1'          => 'option --duration cannot be used with --bucket-bench',
    '--bucket-bench --unit=ms'     => 'option --unit requires --samples',
    '--bucket-bench --layout=8'    => 'invalid argument for option --layout',
    '--bucket-bench --max-bytes=8' => '--max-bytes must be at least 16',
    '--instr-bench --rate=-1'      => 'invalid argument for option --rate',
    '--io-bench --file-size=1kB'   => '--file-size must be from 1MB to 1TB',
    '--fail-on=note' => 'invalid argument for option --fail-on: "note"; give fail or warn',
    '--label='       => 'invalid argument for option --label: ""; give 1 to 255 bytes',
    '--threshold=5'  => 'option --threshold requires --compare',
    '--compiler=cc'  => 'option --compiler requires --bucket-bench',
    '-q -v'          => 'options --quiet and --verbose cannot be used together',
    (
        map { ("--$_ --format=prometheus" => "--format=prometheus cannot be used with --$_") }
          qw(bucket-bench instr-bench io-bench explain compare)
    ),
    '--compare' => '--compare needs one or more files',
);

for my $arguments (sort keys %error_by_arguments) {
    my $result = run_program(split q{ }, $arguments);
    my $hint   = qr/Try "pg_test_timing --help" for more information[.]/;
    is_deeply [ @{$result}{qw(status stdout)} ], [ 2, q{} ], "$arguments: status 2 and no output";
    like $result->{stderr}, qr/\Apg_test_timing: \Q$error_by_arguments{$arguments}\E.*\n$hint\n\z/,
      'the error message';
}

like run_program("--clock=\e[2J")->{stderr}, qr/\A[^\e]*invalid argument[^\e]*\z/,
  'the error message has no escape sequence from the argument';

# Windows converts the command line between code pages, which makes the byte valid.
like run_program("--label=a\xFF")->{stderr}, qr/--label: "a[?]"; give printable UTF-8 text/,
  'a label that is not UTF-8 is rejected'
  if $ENV{HOST_SYSTEM} ne 'windows';
like run_program('--label=' . 'a' x 256)->{stderr}, qr/give 1 to 255 bytes/,
  'a label over the limit is rejected';

SKIP: {
    skip 'this build has JSON', 1 if $ENV{HAS_JSON};
    like run_program('--format=json')->{stderr}, qr/built without the Jansson library/,
      '--format=json is rejected';
}

done_testing;
