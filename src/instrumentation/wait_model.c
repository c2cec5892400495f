#include "instrumentation/wait_model.h"

#include "bucket.h"

#ifdef HAVE_USDT
#include <sys/sdt.h>
#define FIRE_START_PROBE(event) STAP_PROBE1(pg_test_timing, wait__event__start, event)
#define FIRE_END_PROBE() STAP_PROBE(pg_test_timing, wait__event__end)
const bool has_usdt_probes = true;
#else
#define FIRE_START_PROBE(event) ((void)0)
#define FIRE_END_PROBE() ((void)0)
const bool has_usdt_probes = false;
#endif

static ALWAYS_INLINE void record_wait(WaitState *state)
{
    const uint64_t ns = model_clock_convert_to_ns(
        &state->clock, model_clock_read_elapsed(&state->clock, state->start));
    const uint32_t event = state->current_event;
    WaitTotals *totals = &state->totals[event % WAIT_EVENT_TYPE_COUNT];

    totals->count++;
    totals->total_ns += ns;
    if (ns > totals->max_ns)
        totals->max_ns = ns;
    totals->histogram[bucket_clz(ns, WAIT_HISTOGRAM_SHIFT, WAIT_HISTOGRAM_BUCKET_COUNT)]++;
    if (state->is_traced) {
        const uint64_t sequence = state->record_count++;

        state->ring[sequence % WAIT_RING_SIZE] = (WaitRecord){sequence, state->start, ns, event};
    }
}

/* An event id has a nonzero class in its high byte, and the event type in its low bits. */
static ALWAYS_INLINE void run_waits(WaitState *state, size_t event_count, bool has_probes,
                                    bool can_time)
{
    state->event_count += event_count;
    for (; event_count > 0; event_count--) {
        const uint32_t event = 1U << 24 | (uint32_t)(event_count % WAIT_EVENT_TYPE_COUNT);

        if (has_probes)
            FIRE_START_PROBE(event);
        state->current_event = event;
        if (can_time && UNLIKELY(state->is_timed))
            state->start = model_clock_read(&state->clock);
        COMPILER_BARRIER();
        if (can_time && UNLIKELY(state->is_timed))
            record_wait(state);
        if (has_probes)
            FIRE_END_PROBE();
        state->current_event = 0;
        COMPILER_BARRIER();
    }
}

TIMED_FUNCTION void run_plain_waits(void *context, size_t event_count)
{
    run_waits(context, event_count, false, false);
}

TIMED_FUNCTION void run_usdt_waits(void *context, size_t event_count)
{
    run_waits(context, event_count, true, false);
}

TIMED_FUNCTION void run_timed_waits(void *context, size_t event_count)
{
    run_waits(context, event_count, false, true);
}
