/*
 * Prints the elapsed seconds of the cross-CPU test for a list of 256 CPUs. Every list entry except
 * the first is the second allowed CPU. Exits with status 2 if a CPU could not be tested.
 */
#include "clock/clock_context.h"
#include "clock/cross_cpu.h"
#include "platform/affinity.h"
#include "platform/signals.h"
#include "util/units.h"

#include <stdio.h>
#include <stdlib.h>

constexpr size_t CPU_COUNT = 256;

static bool test_all_cpus(ClockContext *clock_context, Clock *clock, const CpuList *cpus)
{
    const CrossCpuResult result = test_clock_across_cpus(&clock_context->monitor, clock, cpus);

    free(result.tested_cpus.numbers);
    return result.tested_cpus.count == cpus->count;
}

int main(void)
{
    static ClockContext clock_context;
    const CpuList allowed_cpus = get_allowed_cpus();
    int cpu_numbers[CPU_COUNT];
    const CpuList cpus = {cpu_numbers, CPU_COUNT};

    if (allowed_cpus.count < 2) {
        fprintf(stderr, "many_cpus: requires 2 allowed CPUs, found %zu\n", allowed_cpus.count);
        return 2;
    }
    for (size_t i = 0; i < CPU_COUNT; i++)
        cpu_numbers[i] = allowed_cpus.numbers[i > 0];
    free(allowed_cpus.numbers);
    install_signal_handlers();
    clock_context_open(&clock_context, (ClockSelection){});

    const double start_ns = clock_context.results.elapsed_ns;
    const bool are_all_tested = test_all_cpus(&clock_context, clock_context.system, &cpus) &&
                                (clock_context.counter == nullptr ||
                                 test_all_cpus(&clock_context, clock_context.counter, &cpus));

    if (!are_all_tested) {
        fprintf(stderr, "many_cpus: fewer than %zu CPUs were tested\n", CPU_COUNT);
        return 2;
    }
    printf("%.3f\n", (clock_context.results.elapsed_ns - start_ns) / NS_PER_S);
    return 0;
}
