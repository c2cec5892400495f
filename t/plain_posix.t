# On a system that offers only POSIX, each OS-specific check is skipped with a reason.
# "./dev cross posix" builds such a program and runs this.
use strict;
use warnings;

use Environment qw(skip_if_clock_rejected);
use Program     qw(run_program run_program_json create_temp_directory find_row get_row);
use Test::More;

subtest '--check' => sub {
    my $report = run_program_json('--check', '-d', '20ms')->{json};
    is $report->{host}{clocksource}, undef, 'no clocksource is named';
    cmp_ok get_row($report->{clocks}, name => 'system')->{reads}, '>', 0,
      'the system clock is sampled';
    ok !find_row($report->{clocks}, name => 'monotonic_raw'), 'Linux-specific clocks are absent';
    for my $name ('cross_cpu system', 'clocksource', 'vdso') {
        my $check = get_row($report->{checks}, name => $name);
        is $check->{status}, 'skip', "$name is skipped";
        ok $check->{detail}, 'with a reason';
    }
};

subtest '--cpu' => sub {
    my $result = run_program('--check', '--cpu=0');
    is $result->{status}, 2, 'is rejected';
    like $result->{stderr}, qr/operating system .* pin/, 'the error message';
};

subtest '--instr-bench' => sub {
    my $result = run_program_json('--instr-bench');
    skip_if_clock_rejected($result);
    my $rows = $result->{json}{instrumentation};
    for my $name (map { "wait_event_$_" } qw(usdt uprobe watchpoint)) {
        my $row = get_row($rows, name => $name);
        ok !$row->{available} && $row->{reason}, "$name is unavailable, with a reason";
    }
};

subtest '--io-bench' => sub {
    my $result = run_program_json('--io-bench=' . create_temp_directory(), '--file-size=8MB');
    skip_if_clock_rejected($result);
    my $rows = $result->{json}{io};
    cmp_ok get_row($rows, name => 'fdatasync')->{count}, '>', 0, 'writes are timed';
    ok !(grep { $_->{cold} } @{$rows}), 'no read is reported as cold without verification';
};

done_testing;
