#include "instrumentation/counter_model.h"

#include "util/compiler.h"
#include "util/memory.h"
#include "util/random.h"

constexpr size_t CACHED_COUNTER_COUNT = 16;

Counters *counters_create(void)
{
    Counters *counters = allocate_zeroed(1, sizeof *counters);

    random_fill_permutation(&(Random){5}, counters->order, COUNTER_LINE_COUNT);
    for (size_t i = 0; i < COUNTER_LINE_COUNT; i++)
        counters->lines[counters->order[i]].next_index =
            counters->order[(i + 1) % COUNTER_LINE_COUNT];
    counters_rewind(counters);
    return counters;
}

size_t counters_rewind(Counters *counters)
{
    const size_t used_count = counters_have_wrapped(counters) ? 0 : counters->event_count;

    counters->current_index = counters->order[0];
    counters->event_count = 0;
    return used_count;
}

void counters_evict(void *context)
{
    Counters *counters = context;

    for (size_t i = counters_rewind(counters); i > 0; i--)
        evict_cache_line(&counters->lines[counters->order[i - 1]]);
}

static ALWAYS_INLINE void increment_counter(CounterLine *line, bool is_atomic)
{
    if (is_atomic)
        line->count++;
    else
        atomic_store_explicit(&line->count,
                              atomic_load_explicit(&line->count, memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

static ALWAYS_INLINE void traverse_counters(Counters *counters, size_t event_count, bool is_atomic)
{
    size_t index = counters->current_index;

    counters->event_count += event_count;
    for (; event_count > 0; event_count--) {
        increment_counter(&counters->lines[index], is_atomic);
        index = counters->lines[index].next_index;
    }
    counters->current_index = index;
}

TIMED_FUNCTION void increment_cached_counters(void *context, size_t event_count)
{
    Counters *counters = context;

    for (; event_count > 0; event_count--)
        increment_counter(&counters->lines[event_count % CACHED_COUNTER_COUNT], false);
}

TIMED_FUNCTION void increment_cold_counters(void *context, size_t event_count)
{
    traverse_counters(context, event_count, false);
}

TIMED_FUNCTION void increment_shared_counters(void *context, size_t event_count)
{
    traverse_counters(context, event_count, true);
}
