# Checks the test suite: each script in @ARGV must fail when the program is a stub that does nothing.
use strict;
use warnings;

use Program qw(run_program write_temp_file);
use Reports qw(assert_nonempty);
use Test::More;

# Runs the script in $ARGV[0], and exits at its first failed assertion to save time.
my $RUNNER = <<'PERL';
use Test2::API qw(test2_add_callback_context_release);
test2_add_callback_context_release(sub { die "stopped after a failure\n" if $_[0]->hub->failed });
do $ARGV[0];
die $@ if $@;
PERL

my @scripts = assert_nonempty('scripts', @ARGV);
for my $stub_status (0, 2) {
    my $stub = write_temp_file("exit$stub_status", "#!/bin/sh\nexit $stub_status\n");
    chmod oct 700, $stub or die "chmod $stub: $!\n";

    # The other variables allow every skip that depends on the clocks.
    my %env = (
        PROGRAM           => $stub,
        SCRIPTED          => $stub,
        EMULATOR          => 'sh',
        SANITIZED         => 1,
        OPTIMISED         => 1,
        UNRELIABLE_CLOCKS => 1,
    );
    for my $script (@scripts) {
        my @command = ($^X, "-I$ENV{SOURCE}/t/lib", '-e', $RUNNER, $script);
        my $result  = run_program({ command => \@command, env => \%env });

        # A compile error in the script does not count as detecting the stub.
        like "$result->{stdout}$result->{stderr}", qr/^ *not ok |^no JSON from /m,
          "$script fails against a stub that exits with status $stub_status";
    }
}

done_testing;
