#!/usr/bin/perl
# Checks the layering of the source tree. Prints each violation, and exits with 1 if there is any.
#
# usage: check_includes.pl SRC_DIRECTORY
use strict;
use warnings;

use Cwd            qw(abs_path);
use File::Basename qw(basename dirname);
use File::Find     qw(find);
use File::Spec;
use List::Util qw(first);

# A directory may include only itself and the directories after it in this list.
my @LAYERS = qw(modes cli diagnostics report instrumentation latency_file histogram bench clock
  platform util);
my %LAYER_INDEX = map { $LAYERS[$_] => $_ } 0 .. $#LAYERS;

# Rules, writers and results headers may include only plain data headers from these directories.
my %IS_MEASUREMENT_LAYER = map { $_ => 1 } qw(instrumentation bench clock platform);

die "usage: check_includes.pl SRC_DIRECTORY\n" if @ARGV != 1 || !-d $ARGV[0];
my ($src_directory) = @ARGV;
my $absolute_src_directory = abs_path($src_directory);

# All paths below are relative to $src_directory.

sub list_files {
    my @paths;
    my $add_path = sub { push @paths, File::Spec->abs2rel($_, $absolute_src_directory) if -f };
    find({ wanted => $add_path, no_chdir => 1 }, $absolute_src_directory);
    @paths = sort @paths;
    return @paths;
}

sub get_layer { my ($path) = @_; return $path =~ m{\A([^/]+)/} ? $1 : q{.} }

sub get_mode { my ($path) = @_; return $path =~ m{\Amodes/([^/]+)/} ? $1 : undef }

sub is_restricted_to_plain_data {
    my ($path) = @_;
    return $path =~ m{\A(?:diagnostics|report)/}
      || $path   =~ m{\Amodes/[^/]+/[^/]+_(?:report[.][ch]|json[.]c)\z}
      || $path   =~ /_results[.][ch]\z/;
}

# Searches for header $name as the compiler does. Returns undef if it is not in $src_directory.
sub resolve_include {
    my ($path, $delimiter, $name) = @_;
    my @directories = ($delimiter eq q{"} ? dirname($path) : (), q{..}, q{.});
    my $file        = first { -f } map { "$absolute_src_directory/$_/$name" } @directories;
    my $header      = $file && File::Spec->abs2rel(abs_path($file), $absolute_src_directory);
    return $header && $header !~ m{\A[.][.]/} ? $header : undef;
}

# Returns the rule that $path violates by including $header, or an empty list.
sub check_include {
    my ($path,  $header)       = @_;
    my ($layer, $header_layer) = map { get_layer($_) } $path, $header;
    my ($mode,  $header_mode)  = map { get_mode($_) } $path,  $header;
    return "$layer/ may not include $header_layer/, which is not below it"
      if ($LAYER_INDEX{$header_layer} // -1) < $LAYER_INDEX{$layer};
    return "mode $mode may not include mode $header_mode"
      if $mode && $header_mode && $mode ne $header_mode;
    return if !is_restricted_to_plain_data($path);
    return 'rules, writers and results may not include *_run.h' if $header =~ /_run[.]h\z/;
    return "rules, writers and results may include only *_results.h and *_info.h of $header_layer/"
      if $IS_MEASUREMENT_LAYER{$header_layer} && $header !~ /_(?:results|info)[.]h\z/;
    return;
}

sub check_file {
    my ($path) = @_;
    my $layer = get_layer($path);
    return "$path: directory $layer/ is not in \@LAYERS" if !exists $LAYER_INDEX{$layer};

    open my $input, '<', "$src_directory/$path" or die "cannot open $src_directory/$path: $!\n";
    my @lines = <$input>;
    close $input;

    my @violations;
    for my $line_number (1 .. @lines) {
        my @include = $lines[ $line_number - 1 ] =~ /\A\s*[#]\s*include\s*(["<])([^">]+)/ or next;
        my $header  = resolve_include($path, @include) // next;
        push @violations,
          map { "$path:$line_number: includes $header: $_" } check_include($path, $header);
    }
    return @violations;
}

sub check_unique_names {
    my @paths = @_;
    my (%first_path_by_name, @violations);
    for my $path (grep { basename($_) ne 'meson.build' } @paths) {
        my $first_path = $first_path_by_name{ basename($path) } //= $path;
        push @violations, "$path: has the same file name as $first_path" if $first_path ne $path;
    }
    return @violations;
}

my @paths      = list_files();
my @c_paths    = grep { /[.](?:c|h|inc)\z/ } @paths;
my @violations = ((map { check_file($_) } @c_paths), check_unique_names(@paths));
print {*STDERR} "$src_directory/$_\n" for @violations;
exit(@violations ? 1 : 0);
