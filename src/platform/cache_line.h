/* The cache line size, and the unprivileged instructions that evict a line from all caches. */
#ifndef PLATFORM_CACHE_LINE_H
#define PLATFORM_CACHE_LINE_H

#include <stddef.h>

/*
 * The distance in bytes at which two objects share neither a cache line nor a pair of lines that is
 * prefetched together.
 */
#ifdef __s390__
constexpr size_t CACHE_LINE_SPACING = 256;
#else
constexpr size_t CACHE_LINE_SPACING = 128;
#endif

#if defined(__x86_64__)
#define EVICTION_INSTRUCTIONS "clflush (%0); mfence"
#elif defined(__aarch64__) && defined(__linux__) /* Other kernels may trap DC CIVAC. */
#define EVICTION_INSTRUCTIONS "dc civac, %0; dsb sy"
#elif defined(__powerpc64__)
#define EVICTION_INSTRUCTIONS "dcbf 0, %0; sync"
#endif

#ifdef EVICTION_INSTRUCTIONS
constexpr bool CAN_EVICT_CACHE_LINE = true;
#else
#define EVICTION_INSTRUCTIONS ""
constexpr bool CAN_EVICT_CACHE_LINE = false;
#endif

static inline void evict_cache_line(const volatile void *address)
{
    __asm__ volatile(EVICTION_INSTRUCTIONS : : "r"(address) : "memory");
}

#endif
