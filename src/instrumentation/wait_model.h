/* Models of reporting a wait event: plain, with probes, and with built-in timing. */
#ifndef INSTRUMENTATION_WAIT_MODEL_H
#define INSTRUMENTATION_WAIT_MODEL_H

#include "instrumentation/model_clock.h"
#include "platform/cache_line.h"

#define WAIT_USDT_PROVIDER "pg_test_timing"

constexpr size_t WAIT_EVENT_TYPE_COUNT = 8;
constexpr unsigned WAIT_HISTOGRAM_SHIFT = 10;
constexpr unsigned WAIT_HISTOGRAM_BUCKET_COUNT = 32;
constexpr size_t WAIT_RING_SIZE = 1024;

typedef struct {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t histogram[WAIT_HISTOGRAM_BUCKET_COUNT];
} WaitTotals;

typedef struct {
    uint64_t sequence;
    int64_t start;
    uint64_t ns;
    uint32_t event;
} WaitRecord;

typedef struct {
    /* current_event has its own cache line, because some CPUs' watchpoints cover a whole line. */
    char leading_padding[CACHE_LINE_SPACING];
    volatile uint32_t current_event;
    char trailing_padding[CACHE_LINE_SPACING];
    uint64_t event_count;
    bool is_timed;
    bool is_traced;
    ModelClock clock;
    int64_t start;
    WaitTotals totals[WAIT_EVENT_TYPE_COUNT];
    uint64_t record_count;
    WaitRecord ring[WAIT_RING_SIZE];
} WaitState;

/* Trial callbacks, whose context is a WaitState. */
void run_plain_waits(void *context, size_t event_count);
void run_usdt_waits(void *context, size_t event_count);
void run_timed_waits(void *context, size_t event_count);

/* has_usdt_probes is false in a build without <sys/sdt.h>. */
extern const bool has_usdt_probes;

#endif
