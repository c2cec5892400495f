#include "platform/interval_timer.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/time.h>

static atomic_uint tick_count;

static void handle_timer_signal(int number)
{
    (void)number;
    tick_count++;
}

static void set_period(suseconds_t microseconds)
{
    const struct itimerval timer = {{0, microseconds}, {0, microseconds}};

    setitimer(ITIMER_REAL, &timer, nullptr);
}

void interval_timer_start(void)
{
    struct sigaction action = {.sa_handler = handle_timer_signal, .sa_flags = SA_RESTART};

    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, SIGALRM);
    sigaction(SIGALRM, &action, nullptr);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
    set_period((suseconds_t)TIMER_TICK_MS * 1000);
}

void interval_timer_stop(void)
{
    set_period(0);
}

uint32_t interval_timer_get_tick_count(void)
{
    return atomic_load_explicit(&tick_count, memory_order_relaxed);
}
