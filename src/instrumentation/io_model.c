#include "instrumentation/io_model.h"

#include "bucket.h"
#include "platform/temp_file.h"
#include "util/memory.h"

#include <assert.h>
#include <errno.h>

BlockReader block_reader_create(int descriptor, uint64_t start_offset, uint64_t end_offset,
                                size_t read_bytes)
{
    assert(start_offset + read_bytes <= end_offset);
    return (BlockReader){
        descriptor,  start_offset, end_offset, read_bytes, allocate_zeroed(1, read_bytes),
        start_offset};
}

static TIMED_FUNCTION int64_t start_io_timing(const IoModel *model)
{
    return model->timing == IO_UNTIMED ? 0 : model_clock_read(&model->clock);
}

static TIMED_FUNCTION void stop_io_timing(IoModel *model, int64_t start)
{
    if (model->timing == IO_UNTIMED)
        return;
    const uint64_t ticks = model_clock_read_elapsed(&model->clock, start);
    const uint64_t ns = model_clock_convert_to_ns(&model->clock, ticks);

    model->database_us += ns / 1000;
    model->query_ticks += ticks;
    model->kind_ticks += ticks;
    model->backend_ticks += ticks;
    if (model->timing == IO_TIMED_WITH_HISTOGRAM)
        model->histogram[bucket_clz(ns, IO_HISTOGRAM_SHIFT, IO_HISTOGRAM_BUCKET_COUNT)]++;
}

TIMED_FUNCTION void run_io_events(void *context, size_t read_count)
{
    IoModel *model = context;
    BlockReader *reader = model->reader;

    for (; read_count > 0; read_count--) {
        if (reader->offset + reader->read_bytes > reader->end_offset)
            reader->offset = reader->start_offset;
        const int64_t start = start_io_timing(model);

        if (!temp_file_read(reader->descriptor, reader->buffer, reader->read_bytes, reader->offset))
            reader->error_number = errno;
        stop_io_timing(model, start);
        reader->offset += reader->read_bytes;
    }
}
