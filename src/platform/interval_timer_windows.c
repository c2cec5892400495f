#include "platform/interval_timer.h"

#include <stdatomic.h>
#include <windows.h>

static atomic_uint tick_count;
static atomic_bool is_running;

/* Sleep can return up to one 15.6 ms system tick early, so 16 ms is added to TIMER_TICK_MS. */
static DWORD WINAPI run_timer_thread(void *unused)
{
    (void)unused;
    while (is_running) {
        Sleep(TIMER_TICK_MS + 16);
        tick_count++;
    }
    return 0;
}

void interval_timer_start(void)
{
    is_running = true;
    CloseHandle(CreateThread(nullptr, 0, run_timer_thread, nullptr, 0, nullptr));
}

void interval_timer_stop(void)
{
    is_running = false;
}

uint32_t interval_timer_get_tick_count(void)
{
    return atomic_load_explicit(&tick_count, memory_order_relaxed);
}
