/*
 * Prints reference values as JSON: the cost of a CLOCK_MONOTONIC read (cost_ns), and of one
 * iteration of a loop that also updates a histogram of the deltas (loop_ns). Shares no code with
 * pg_test_timing. Under qemu's -icount the TSC counts guest nanoseconds, regardless of the
 * frequency that the kernel assumes.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

constexpr int BATCH_COUNT = 50;
constexpr int READS_PER_BATCH = 100;

static volatile int64_t previous_ns;
static volatile uint64_t bucket_counts[64];

static int64_t read_clock_ns(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        abort();
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_read_batch(void)
{
    for (int i = 0; i < READS_PER_BATCH; i++)
        previous_ns = read_clock_ns();
}

static void run_histogram_batch(void)
{
    for (int i = 0; i < READS_PER_BATCH; i++) {
        const int64_t now = read_clock_ns();

        if (now < previous_ns)
            abort();
        bucket_counts[__builtin_clzll((uint64_t)(now - previous_ns) | 1)]++;
        previous_ns = now;
    }
}

/* Uses the minimum over all batches, which excludes those that were interrupted. */
static double measure_ns_per_read(void (*run_batch)(void))
{
    uint64_t min_ticks = UINT64_MAX;

    for (int batch = 0; batch < BATCH_COUNT; batch++) {
        const uint64_t start = __rdtsc();

        run_batch();
        const uint64_t elapsed_ticks = __rdtsc() - start;
        min_ticks = elapsed_ticks < min_ticks ? elapsed_ticks : min_ticks;
    }
    return (double)min_ticks / READS_PER_BATCH;
}

int main(void)
{
    printf("{\"cost_ns\": %.2f, ", measure_ns_per_read(run_read_batch));
    printf("\"loop_ns\": %.2f}\n", measure_ns_per_read(run_histogram_batch));
    return 0;
}
