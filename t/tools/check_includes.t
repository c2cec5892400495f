#!/usr/bin/perl
# Tests that check_includes.pl accepts a valid tree and reports each kind of violation.
use strict;
use warnings;

use File::Basename qw(dirname);
use File::Path     qw(make_path);
use File::Temp     qw(tempdir);
use IPC::Run       qw(run);
use Test::More;

# Maps each path to the operand of its one #include.
my %VALID_TREE = (
    'modes/mode_table.c'        => '"modes/io/io_run.h"',
    'modes/io/io_run.h'         => '"clock/source.h"',
    'modes/io/io_report.c'      => '"io_results.h"',
    'modes/io/io_results.h'     => '"clock/clock_results.h"',
    'modes/io/meson.build'      => q{},
    'modes/clocks/clocks_run.h' => '"cli/options.h"',
    'cli/options.h'             => '"generated.h"',
    'diagnostics/rules.c'       => '"platform/cpu_info.h"',
    'clock/source.h'            => '"platform/cpu_info.h"',
    'clock/clock_results.h'     => '<stdint.h>',
    'clock/meson.build'         => q{},
    'platform/cpu_info.h'       => '<stdint.h>',
    'extras/completion.bash'    => q{},
);

# Runs the checker on %VALID_TREE plus %extra_files. Returns its exit status and its stderr.
sub run_checker {
    my (%extra_files) = @_;
    my %files         = (%VALID_TREE, %extra_files);
    my $src_directory = tempdir(CLEANUP => 1) . '/src';
    for my $path (keys %files) {
        make_path(dirname("$src_directory/$path"));
        open my $output, '>', "$src_directory/$path" or die "cannot create $path: $!\n";
        print {$output} "#include $files{$path}\n";
        close $output or die "cannot write $path: $!\n";
    }
    run [ $^X, dirname(__FILE__) . '/check_includes.pl', $src_directory ], '2>', \my $stderr;
    return ($? >> 8, $stderr);
}

is_deeply [ run_checker() ], [ 0, q{} ], 'the valid tree is accepted';

for my $case (
    [ 'util/text.c',           '"clock/source.h"',      'util/ may not include clock/' ],
    [ 'util/text.c',           '"../clock/source.h"',   'util/ may not include clock/' ],
    [ 'util/text.c',           '<clock/source.h>',      'util/ may not include clock/' ],
    [ 'util/text.c',           '"src/clock/source.h"',  'util/ may not include clock/' ],
    [ 'cli/help.c',            '"modes/io/io_run.h"',   'cli/ may not include modes/' ],
    [ 'unlisted/text.c',       '<stdint.h>',            'unlisted/ is not in @LAYERS' ],
    [ 'text.c',                '<stdint.h>',            './ is not in @LAYERS' ],
    [ 'modes/clocks/main.c',   '"modes/io/io_run.h"',   'mode clocks may not include mode io' ],
    [ 'diagnostics/advice.c',  '"clock/source.h"',      'only *_results.h and *_info.h of clock/' ],
    [ 'report/table.h',        '"clock/source.h"',      'only *_results.h and *_info.h of clock/' ],
    [ 'modes/io/io_json.c',    '"clock/source.h"',      'only *_results.h and *_info.h of clock/' ],
    [ 'clock/clock_results.h', '"source.h"',            'only *_results.h and *_info.h of clock/' ],
    [ 'modes/io/io_report.c',  '"io_run.h"',            'may not include *_run.h' ],
    [ 'modes/io/io_report.h',  '"io_run.h"',            'may not include *_run.h' ],
    [ 'modes/io/io_results.c', '"io_run.h"',            'may not include *_run.h' ],
    [ 'util/source.h',         '<stdint.h>',            'same file name as clock/source.h' ],
  )
{
    my ($path, $include, $expected_message) = @{$case};
    my ($exit_status, $stderr) = run_checker($path => $include);
    is $exit_status, 1, "$path with #include $include is rejected";
    like $stderr, qr{\A.*/src/\Q$path\E:.*\Q$expected_message\E.*\n\z}, 'with one message';
}

done_testing;
