# A PostgreSQL build farm client module that runs pg_test_timing --check as a build step.
#
# Copy this file to the client's PGBuild/Modules, and add to the animal's configuration:
#
#     modules     => [qw(TestTiming)],
#     test_timing => { program => '/usr/local/bin/pg_test_timing', options => ['--max-cost=1us'] },
package PGBuild::Modules::TestTiming;    ## no critic (RequireFilenameMatchesPackage)

use strict;
use warnings;

use Carp qw(croak);
use PGBuild::Options;
use PGBuild::Utils   qw(:DEFAULT $steps_completed);
use Text::ParseWords qw(shellwords);

our $VERSION = '1.2.0';

my $STEP  = 'test-timing-check';
my $STAGE = 'TestTimingCheck';

sub setup {
    my (undef, undef, $configuration) = @_;
    my $settings = $configuration->{test_timing} // {};
    my $options  = $settings->{options}          // [];

    # program has no default: a PATH search could find PostgreSQL's version, which lacks --check.
    croak 'TestTiming: set test_timing => { program => PATH } in the configuration'
      if !$settings->{program};
    my @command =
      ($settings->{program}, '--check', ref $options ? @{$options} : shellwords($options));
    register_module_hooks(bless({ command => \@command }, __PACKAGE__), { check => \&run_check });
    return;
}

# Quotes $argument for the shell, because run_log takes the command as one string.
sub quote_argument {
    my ($argument) = @_;
    return qq{"$argument"} if $^O eq 'MSWin32';
    $argument =~ s/'/'\\''/g;
    return qq{'$argument'};
}

sub run_check {
    my ($self) = @_;
    return if !step_wanted($STEP);
    print time_str(), "checking the clocks ...\n" if $verbose;

    my @log    = run_log(join q{ }, map { quote_argument($_) } @{ $self->{command} });
    my $status = ($? >> 8) || $?;

    writelog($STEP, \@log);
    print "======== $STEP log ========\n", @log if $verbose > 1;
    send_result($STAGE, $status, \@log) if $status;
    $steps_completed .= " $STAGE";
    return;
}

1;
