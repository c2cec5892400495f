/* Replaces src/platform/counter.h, to give any architecture a scripted TSC. */
#ifndef PLATFORM_COUNTER_H
#define PLATFORM_COUNTER_H

#include <stdatomic.h>
#include <stdint.h>

#define COUNTER_IS_TSC 1

int64_t read_rdtsc(void);
int64_t read_rdtscp(void);
int64_t read_lfence_rdtsc(void);

static inline void execute_counter_fence(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

#endif
