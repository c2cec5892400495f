# Every known fault, injected into the scripted build.
use strict;
use warnings;

use Scenarios qw(get_scenarios check_scenario);
use Test::More;

my %run_options = (command => [ $ENV{SCRIPTED} ], is_scripted => 1);

my @modes     = ([qw(--check -d 60ms)], [qw(-d 60ms)]);
my @scenarios = get_scenarios();

# A sanitized build is several times slower, so it alternates between the modes.
for my $index (0 .. $#scenarios) {
    check_scenario($scenarios[$index], \%run_options, @{$_})
      for $ENV{SANITIZED} ? $modes[ $index % @modes ] : @modes;
}

done_testing;
