/* Models of a histogram increment, with the counter cached, evicted or owned by another CPU. */
#ifndef INSTRUMENTATION_COUNTER_MODEL_H
#define INSTRUMENTATION_COUNTER_MODEL_H

#include "platform/cache_line.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

constexpr size_t COUNTER_LINE_COUNT = 4096;

typedef struct {
    atomic_size_t count;
    size_t next_index; /* The index of the next line in the linked list. */
    char padding[CACHE_LINE_SPACING - 2 * sizeof(size_t)];
} CounterLine;

/*
 * Only the first access to a line misses the cache, so each event of a batch uses its own line, and
 * all of them are removed from this CPU's cache before the batch. The lines form a linked list in
 * random order. No prefetcher can predict the next line, and two misses never overlap, just as they
 * would not with an I/O between them.
 */
typedef struct {
    CounterLine lines[COUNTER_LINE_COUNT];
    uint32_t order[COUNTER_LINE_COUNT]; /* The line indexes, in list order. */
    size_t current_index;
    size_t event_count; /* The number of events since the last counters_rewind. */
} Counters;

/* The caller frees the result. */
[[nodiscard]] Counters *counters_create(void);
/*
 * Restarts the list. Returns the number of lines that the last batch used, or 0 if the batch
 * wrapped around the list.
 */
size_t counters_rewind(Counters *counters);

/* Returns whether the last batch reused lines that it had already loaded into the cache. */
static inline bool counters_have_wrapped(const Counters *counters)
{
    return counters->event_count > COUNTER_LINE_COUNT;
}

/* Trial callbacks, whose context is a Counters. */
void counters_evict(void *context);
void increment_cached_counters(void *context, size_t event_count);
void increment_cold_counters(void *context, size_t event_count);
void increment_shared_counters(void *context, size_t event_count);

#endif
