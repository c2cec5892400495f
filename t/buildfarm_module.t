# TestTiming.pm, with mocks of the parts of the build farm client that it uses.
use strict;
use warnings;

use Program qw(write_temp_file);
use Test::More;

my (%hooks, @logs, @results, $is_step_enabled);

BEGIN {
    my $library_directory = write_temp_file('client', q{}) . '.d';
    mkdir $_ for $library_directory, "$library_directory/PGBuild";
    write_temp_file('client.d/PGBuild/Options.pm', <<'PERL');
package PGBuild::Options;
use Exporter 'import';
our @EXPORT = qw($verbose);
our $verbose = 0;
1;
PERL
    write_temp_file('client.d/PGBuild/Utils.pm', <<'PERL');
package PGBuild::Utils;
use Exporter 'import';
our @EXPORT = qw(register_module_hooks step_wanted run_log writelog send_result time_str);
our @EXPORT_OK = qw($steps_completed);
our $steps_completed = '';
sub run_log { return `$_[0] 2>&1` }
sub time_str { return '' }
for my $name (qw(register_module_hooks step_wanted writelog send_result)) {
    *$name = sub { main->can($name)->(@_) };
}
1;
PERL
    unshift @INC, $library_directory;
}

sub register_module_hooks {
    my ($module, $module_hooks) = @_;
    %hooks = (%{$module_hooks}, module => $module);
    return;
}
sub step_wanted { my ($step) = @_; return $is_step_enabled && $step eq 'test-timing-check' }
sub writelog    { my ($step, $log) = @_; return push @logs, join q{}, @{$log} }
sub send_result { my ($step, $status) = @_; return push @results, "$step $status" }

my $module = "$ENV{SOURCE}/src/extras/TestTiming.pm";
require $module;

sub run_step {
    my ($rules, %settings) = @_;
    local $ENV{FAKE_CLOCKS} = $rules;
    (@logs, @results) = ();
    PGBuild::Modules::TestTiming::setup('root', 'HEAD', { test_timing => \%settings }, 'pgsql');
    $hooks{check}->($hooks{module});
    return;
}

my %scripted_settings = (program => $ENV{SCRIPTED}, options => [ '-d', '20ms' ]);

run_step(q{}, %scripted_settings);
is_deeply [ @logs, @results ], [], 'a disabled step does nothing';

$is_step_enabled = 1;
run_step('step clocks=wall at=25e6 size=5e9', %scripted_settings);
like $logs[0], qr/^Verdict: warn$/m, 'the log is saved';
is_deeply \@results, [], 'a warning sends no result';

run_step('freeze', %scripted_settings);
is_deeply \@results, ['TestTimingCheck 1'], 'a failure sends a result';

run_step(q{}, program => $ENV{SCRIPTED}, options => '-d 20ms --max-cost=1ns');
like $logs[0], qr/^fail +max_cost/m, 'options may be one string';

run_step(q{}, program => '/no/such/program');
like "@results", qr/^TestTimingCheck [1-9]/, 'a missing program is a failure';

my $metacharacter_path =
  write_temp_file(q{it's $(odd) a name}, qq{#!/bin/sh\nprintf '<%s>' "\$@"\n});
chmod oct 700, $metacharacter_path;
run_step(q{}, program => $metacharacter_path, options => [q{a b;'$HOME'}]);
like $logs[0], qr/<--check><a b;'\$HOME'>/, 'the shell does not expand the settings';

done_testing;
