/* The instructions that read the CPU's cycle counter or timer, and the fence that orders them. */
#ifndef PLATFORM_COUNTER_H
#define PLATFORM_COUNTER_H

#include "util/compiler.h"

#include <stdatomic.h>
#include <stdint.h>

#if defined(__x86_64__)
#define COUNTER_IS_TSC 1

static ALWAYS_INLINE int64_t read_rdtsc(void)
{
    return (int64_t)__builtin_ia32_rdtsc();
}

static ALWAYS_INLINE int64_t read_rdtscp(void)
{
    uint64_t low;
    uint64_t high;

    __asm__ volatile("rdtscp" : "=a"(low), "=d"(high) : : "rcx");
    return (int64_t)(high << 32 | low);
}

static ALWAYS_INLINE int64_t read_lfence_rdtsc(void)
{
    __builtin_ia32_lfence();
    return read_rdtsc();
}

/*
 * MFENCE orders RDTSC on AMD, and LFENCE orders it on Intel. A locked instruction does not order
 * RDTSC.
 */
static ALWAYS_INLINE void execute_counter_fence(void)
{
    __asm__ volatile("mfence; lfence" : : : "memory");
}

#elif defined(__aarch64__)
#define COUNTER_IS_CNTVCT 1

static ALWAYS_INLINE int64_t read_cntvct(void)
{
    int64_t ticks;

    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static ALWAYS_INLINE int64_t read_isb_cntvct(void)
{
    __asm__ volatile("isb" : : : "memory");
    return read_cntvct();
}

/* DSB waits for earlier loads, and ISB prevents a counter read before DSB completes. */
static ALWAYS_INLINE void execute_counter_fence(void)
{
    __asm__ volatile("dsb ish; isb" : : : "memory");
}

#else

static ALWAYS_INLINE void execute_counter_fence(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

#endif

#endif
