#include "modes/io/io_file.h"

#include "clock/deadline.h"
#include "platform/signals.h"
#include "platform/temp_file.h"
#include "util/random.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

constexpr double FILL_TIMEOUT_NS = 3 * NS_PER_S;
/* The size of the cached region. Like a database's cached data, it exceeds most CPU caches. */
constexpr uint64_t CACHED_BYTES = UINT64_C(64) << 20;
/* The fraction of the free space that is left for other writers. */
constexpr double MIN_FREE_FRACTION = 0.25;
constexpr uint64_t MAX_UNFLUSHED_BYTES = UINT64_C(16) * MIN_FILE_BYTES;

static alignas(DIRECT_IO_ALIGNMENT) uint64_t buffer[COMBINED_BYTES / sizeof(uint64_t)];

static void record_first_error(IoFile *file, bool succeeded)
{
    if (!succeeded && file->error_number == 0)
        file->error_number = errno;
}

void io_file_read(IoFile *file, uint64_t offset, size_t bytes)
{
    assert(bytes <= sizeof buffer);
    record_first_error(file, temp_file_read(file->descriptor, buffer, bytes, offset));
}

void io_file_write_and_flush(IoFile *file, uint64_t offset, size_t bytes)
{
    assert(bytes <= sizeof buffer);
    buffer[0]++; /* Some file systems skip a write of unchanged data. */
    record_first_error(file, temp_file_write(file->descriptor, buffer, bytes, offset) &&
                                 temp_file_flush(file->descriptor));
}

bool io_file_enable_direct(IoFile *file)
{
    if (!temp_file_set_direct(file->descriptor, true))
        return false;
    if (temp_file_read(file->descriptor, buffer, BLOCK_BYTES, BLOCK_BYTES))
        return true;
    io_file_disable_direct(file);
    return false;
}

void io_file_disable_direct(IoFile *file)
{
    record_first_error(file, temp_file_set_direct(file->descriptor, false));
}

/*
 * Writes random bytes, which no layer can compress or deduplicate. Flushes periodically, because
 * one final flush could exceed FILL_TIMEOUT_NS by far. In case the storage is very slow, the first
 * flushes occur each time the file doubles in size.
 */
static void fill_file(IoFile *file, Monitor *monitor, double bytes)
{
    const double end_ns = monitor->results->elapsed_ns + FILL_TIMEOUT_NS;
    Deadline deadline = deadline_create(FILL_TIMEOUT_NS);
    uint64_t flushed_bytes = 0;
    Random random = {4};

    while ((double)(file->bytes + MIN_FILE_BYTES) <= bytes && file->error_number == 0 &&
           !is_interrupted() && monitor->results->elapsed_ns < end_ns &&
           !deadline_has_expired(&deadline, 1)) {
        for (size_t part = 0; part < MIN_FILE_BYTES / COMBINED_BYTES && file->error_number == 0;
             part++) {
            for (size_t i = 0; i < ARRAY_LENGTH(buffer); i++)
                buffer[i] = random_generate_bits(&random);
            record_first_error(
                file, temp_file_write(file->descriptor, buffer, COMBINED_BYTES, file->bytes));
            file->bytes += COMBINED_BYTES;
        }
        if (file->bytes - flushed_bytes >= MIN_OF(flushed_bytes, MAX_UNFLUSHED_BYTES)) {
            record_first_error(file, temp_file_flush(file->descriptor));
            flushed_bytes = file->bytes;
        }
        monitor_poll_after_wait(monitor);
    }
    record_first_error(file, temp_file_flush(file->descriptor));
}

bool io_file_create(IoFile *file, Monitor *monitor, const char *directory, double bytes,
                    Message *error)
{
    const Message name = sanitize_string(directory, MAX_DIRECTORY_COLUMNS);
    double free_bytes;

    *file = (IoFile){.descriptor = -1};
    if (!get_free_space(directory, &free_bytes))
        return set_error(error, "could not use directory \"%s\": %s", name.text, strerror(errno));
    file->descriptor = temp_file_create(directory);
    if (file->descriptor < 0)
        return set_error(error, "could not create a temporary file in \"%s\": %s", name.text,
                         strerror(errno));
    if (bytes > (1 - MIN_FREE_FRACTION) * free_bytes)
        return set_error(
            error,
            "not enough free space in \"%s\": a temporary file of %s would take over three "
            "quarters of the %s there; lower --file-size",
            name.text, format_size(bytes).text, format_size(free_bytes).text);
    fill_file(file, monitor, bytes);
    if (file->error_number != 0)
        return set_error(error, "could not write the temporary file in \"%s\": %s", name.text,
                         strerror(file->error_number));
    return true;
}

void io_file_close(const IoFile *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
}

uint64_t io_file_get_cached_offset(const IoFile *file)
{
    return file->bytes - MIN_OF(file->bytes, CACHED_BYTES);
}
