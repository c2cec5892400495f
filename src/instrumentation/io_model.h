/* Models of cached reads with track_io_timing, with and without pg_stat_io_histogram. */
#ifndef INSTRUMENTATION_IO_MODEL_H
#define INSTRUMENTATION_IO_MODEL_H

#include "instrumentation/model_clock.h"

/* PostgreSQL's default BLCKSZ. */
constexpr size_t BLOCK_BYTES = 8192;
constexpr unsigned IO_HISTOGRAM_SHIFT = 13;
constexpr unsigned IO_HISTOGRAM_BUCKET_COUNT = 16;

/*
 * Reads a cached region of a file sequentially, and wraps at its end. All models share one reader,
 * so that none reads a block that another has just loaded into the CPU's cache.
 */
typedef struct {
    int descriptor;
    uint64_t start_offset;
    uint64_t end_offset;
    size_t read_bytes;
    void *buffer; /* The read buffer, of size read_bytes. */
    uint64_t offset;
    int error_number; /* The errno of the latest failed read, or 0. */
} BlockReader;

typedef enum { IO_UNTIMED, IO_TIMED, IO_TIMED_WITH_HISTOGRAM } IoTiming;

/* PostgreSQL adds each duration to four totals. */
typedef struct {
    BlockReader *reader;
    IoTiming timing;
    ModelClock clock;
    uint64_t database_us;
    uint64_t query_ticks;
    uint64_t kind_ticks;
    uint64_t backend_ticks;
    uint64_t histogram[IO_HISTOGRAM_BUCKET_COUNT];
} IoModel;

/* The region must hold at least one read. The caller frees buffer and closes descriptor. */
BlockReader block_reader_create(int descriptor, uint64_t start_offset, uint64_t end_offset,
                                size_t read_bytes);

/* A Trial callback, whose context is an IoModel. */
void run_io_events(void *context, size_t read_count);

#endif
