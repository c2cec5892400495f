/*
 * The main thread and the contending threads alternate, so that each timed increment misses the
 * cache exactly once and never queues behind another CPU. The main thread requests a pass by
 * incrementing pass_number. The threads then divide among them the lines that the last batch used,
 * which the next batch will also use, and each stores that number in completed_pass_number.
 */
#include "instrumentation/contending_threads.h"

#include "clock/deadline.h"
#include "platform/affinity.h"
#include "util/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* The pass timeout is several scheduler time slices, but less than MIN_STALL_NS. */
constexpr double PASS_TIMEOUT_NS = 50 * NS_PER_MS;
constexpr size_t MAX_THREAD_COUNT = 8;
constexpr int POLLS_PER_SLEEP = 1 << 17;
constexpr long SLEEP_NS = 100000;

typedef struct {
    ContendingThreads *group;
    int cpu;
    pthread_t handle;
    atomic_bool has_pin_error;
    atomic_uint completed_pass_number;
} ContendingThread;

struct ContendingThreads {
    Counters *counters;
    ContendingThread members[MAX_THREAD_COUNT];
    size_t member_count;
    atomic_size_t line_count; /* The number of counter lines to increment in the current pass. */
    atomic_uint pass_number;
    atomic_bool is_stopping;
    ModelSkip failure;
};

/* Spins between passes, because an idle CPU may flush its caches. */
static void *run_thread(void *context)
{
    ContendingThread *thread = context;
    const ContendingThreads *group = thread->group;

    thread->has_pin_error = pin_thread_to_cpu(thread->cpu) != nullptr;
    while (!thread->has_pin_error && !group->is_stopping) {
        const unsigned pass_number = group->pass_number;

        if (pass_number == thread->completed_pass_number)
            continue;
        for (size_t i = (size_t)(thread - group->members); i < group->line_count;
             i += group->member_count)
            group->counters->lines[group->counters->order[i]].count++;
        thread->completed_pass_number = pass_number;
    }
    return nullptr;
}

ContendingThreads *contending_threads_start(Counters *counters, const CpuList *cpus, int main_cpu)
{
    ContendingThreads *threads = allocate_zeroed(1, sizeof *threads);
    const size_t other_cpu_count = main_cpu >= 0 && cpus->count > 0 ? cpus->count - 1 : 0;
    const size_t thread_count = MIN_OF(other_cpu_count, MAX_THREAD_COUNT);

    threads->counters = counters;
    if (thread_count == 0)
        threads->failure.reason = cpus->count == 1 ? MODEL_SKIP_ONE_CPU : MODEL_SKIP_NO_AFFINITY;
    for (; threads->member_count < thread_count; threads->member_count++) {
        ContendingThread *thread = &threads->members[threads->member_count];
        const int cpu = cpus->numbers[threads->member_count * other_cpu_count / thread_count];

        /* The index above never selects the last CPU, so that one can replace main_cpu. */
        thread->cpu = cpu != main_cpu ? cpu : cpus->numbers[other_cpu_count];
        thread->group = threads;
        const int error_number = pthread_create(&thread->handle, nullptr, run_thread, thread);
        if (error_number != 0) {
            threads->failure = (ModelSkip){MODEL_SKIP_THREAD_ERROR, .error_number = error_number};
            break;
        }
    }
    contending_threads_run_pass(threads);
    return threads;
}

/*
 * Sleeps between polls, because a new thread starts on the caller's CPU and must be scheduled
 * before it can migrate.
 */
static bool wait_for_pass(const ContendingThread *thread, unsigned pass_number, Deadline *deadline)
{
    while (!thread->has_pin_error && !deadline_has_expired(deadline, POLLS_PER_SLEEP)) {
        for (int i = 0; i < POLLS_PER_SLEEP; i++)
            if (thread->completed_pass_number == pass_number)
                return true;
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, nullptr);
    }
    return thread->completed_pass_number == pass_number;
}

void contending_threads_run_pass(void *context)
{
    ContendingThreads *threads = context;
    Deadline deadline = deadline_create(PASS_TIMEOUT_NS);

    threads->line_count = counters_rewind(threads->counters);
    const unsigned pass_number = ++threads->pass_number;
    for (size_t i = 0; i < threads->member_count && threads->failure.reason == MODEL_SKIP_NONE;
         i++) {
        const ContendingThread *thread = &threads->members[i];

        if (!wait_for_pass(thread, pass_number, &deadline))
            threads->failure = (ModelSkip){thread->has_pin_error ? MODEL_SKIP_PIN_ERROR
                                                                 : MODEL_SKIP_THREAD_TIMEOUT,
                                           .cpu = thread->cpu};
    }
}

void increment_contended_counters(void *context, size_t event_count)
{
    increment_shared_counters(((ContendingThreads *)context)->counters, event_count);
}

ModelSkip contending_threads_get_failure(const ContendingThreads *threads)
{
    return threads->failure;
}

void contending_threads_stop(ContendingThreads *threads)
{
    threads->is_stopping = true;
    for (size_t i = 0; i < threads->member_count; i++)
        pthread_join(threads->members[i].handle, nullptr);
    free(threads);
}
