/*
 * Each thread waits until the shared slot holds the other thread's reading, reads the clock, and
 * stores its own reading in the slot. That reading is certainly the later one, so it can be smaller
 * only if the two CPUs' clocks differ. Each read needs a preceding fence: without one the CPU may
 * read its counter before it has loaded the slot, and a healthy machine fails.
 */
#include "clock/handoff.h"

#include "clock/deadline.h"
#include "clock/instr_time.h"
#include "platform/affinity.h"
#include "platform/counter.h"
#include "platform/signals.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

/*
 * The timeout spans several scheduler time slices, so that both threads run concurrently even on a
 * loaded machine.
 */
constexpr double PAIR_TIMEOUT_NS = 60e6;

/* A poll takes at least one cycle, on a CPU of up to 8 GHz. */
constexpr double MIN_POLL_NS = 0.125;

constexpr int POLLS_PER_CHECK = 256;
constexpr int CHECKS_PER_SLEEP = 2048;

/* The slot is aligned to fill a cache line of up to 128 bytes, to avoid false sharing. */
typedef struct {
    alignas(128) atomic_uint turn;
    atomic_bool is_aborted;
    int64_t reading;
} HandoffSlot;

typedef struct {
    HandoffSlot *slot;
    int64_t (*read_clock)(void);
    unsigned side;
    int cpu;
    double *gaps;
    size_t count;
    CrossCpuSkip skip;
} HandoffThread;

/*
 * Returns false on a timeout or abort. On a loaded machine two spinning threads can be scheduled
 * alternately and never overlap. A thread that sleeps briefly keeps its scheduler credit, so it
 * runs again soon.
 */
static bool wait_for_turn(HandoffSlot *slot, unsigned turn, Deadline *deadline)
{
    unsigned check_count = 0;

    do {
        for (int i = 0; i < POLLS_PER_CHECK; i++)
            if (atomic_load_explicit(&slot->turn, memory_order_acquire) == turn)
                return true;
        if (++check_count % CHECKS_PER_SLEEP == 0)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, nullptr);
    } while (!slot->is_aborted && !deadline_has_expired(deadline, POLLS_PER_CHECK * MIN_POLL_NS));
    return false;
}

static void exchange_readings(void *context)
{
    HandoffThread *thread = context;
    HandoffSlot *slot = thread->slot;
    Deadline deadline = deadline_create(PAIR_TIMEOUT_NS);

    for (unsigned turn = thread->side; turn <= 2 * MAX_HANDOFFS; turn += 2) {
        if (!wait_for_turn(slot, turn, &deadline))
            return;
        const int64_t received = slot->reading;

        /* No fence is needed after the read: the store below depends on its result. */
        execute_counter_fence();
        const int64_t now = thread->read_clock();
        if (now == READ_FAILED) {
            thread->skip = (CrossCpuSkip){CROSS_CPU_SKIP_READ_ERROR, .cpu = thread->cpu};
            return;
        }
        slot->reading = now;
        atomic_store_explicit(&slot->turn, turn + 1, memory_order_release);
        if (turn > 0)
            thread->gaps[thread->count++] = (double)subtract_ticks_wrapping(received, now);
        if (deadline_has_expired(&deadline, 1))
            return;
    }
}

static void repeat_read(void *thread)
{
    ((HandoffThread *)thread)->read_clock();
}

static void *run_handoff_thread(void *context)
{
    HandoffThread *thread = context;
    const char *pin_error = pin_thread_to_cpu(thread->cpu);
    const char *signal_name = pin_error == nullptr
                                  ? run_with_fault_handler(exchange_readings, repeat_read, thread)
                                  : nullptr;

    if (pin_error != nullptr)
        thread->skip = (CrossCpuSkip){CROSS_CPU_SKIP_PIN_ERROR, .cpu = thread->cpu,
                                      .os_error = format_label("%s", pin_error)};
    if (signal_name != nullptr)
        thread->skip = (CrossCpuSkip){CROSS_CPU_SKIP_READ_TRAP, .cpu = thread->cpu,
                                      .os_error = format_label("%s", signal_name)};
    if (thread->count < MAX_HANDOFFS)
        thread->slot->is_aborted = true;
    return nullptr;
}

void run_handoffs(int64_t (*read_clock)(void), int first_cpu, int second_cpu, Handoffs *result)
{
    HandoffSlot slot = {};
    HandoffThread sides[2] = {{&slot, read_clock, 0, first_cpu, result->gaps[0]},
                              {&slot, read_clock, 1, second_cpu, result->gaps[1]}};
    pthread_t threads[2];
    size_t started_count = 0;

    for (; started_count < 2; started_count++) {
        const int error = pthread_create(&threads[started_count], nullptr, run_handoff_thread,
                                         &sides[started_count]);

        if (error != 0) {
            sides[started_count].skip = (CrossCpuSkip){
                CROSS_CPU_SKIP_THREAD_ERROR, .os_error = format_label("%s", strerror(error))};
            slot.is_aborted = true;
            break;
        }
    }
    for (size_t i = 0; i < started_count; i++)
        pthread_join(threads[i], nullptr);
    result->count = MIN_OF(sides[0].count, sides[1].count);
    result->skip = sides[sides[0].skip.reason == CROSS_CPU_SKIP_NONE].skip;
}
