/* The temporary file of --io-bench. */
#ifndef MODES_IO_IO_FILE_H
#define MODES_IO_IO_FILE_H

#include "cli/options.h"
#include "clock/monitor.h"
#include "instrumentation/io_model.h"

/* PostgreSQL's default io_combine_limit. */
constexpr size_t COMBINED_BYTES = 16 * BLOCK_BYTES;
/* Error messages truncate the directory's name to this width. */
constexpr int MAX_DIRECTORY_COLUMNS = 200;

typedef struct {
    int descriptor;
    uint64_t bytes;
    int error_number; /* The errno of the first failed operation, or 0 if none failed. */
} IoFile;

/*
 * Creates and fills the file. On slow storage the file size can be less than bytes, but it is
 * always a multiple of MIN_FILE_BYTES. Returns false and sets error on failure. Call io_file_close
 * in either case.
 */
[[nodiscard]] bool io_file_create(IoFile *file, Monitor *monitor, const char *directory,
                                  double bytes, Message *error);
void io_file_close(const IoFile *file);

/* bytes must not exceed COMBINED_BYTES. A failure sets file->error_number. */
void io_file_read(IoFile *file, uint64_t offset, size_t bytes);
void io_file_write_and_flush(IoFile *file, uint64_t offset, size_t bytes);

/*
 * Returns false, and leaves file unchanged, if direct reads fail. Do not write to file while direct
 * I/O is enabled.
 */
[[nodiscard]] bool io_file_enable_direct(IoFile *file);
void io_file_disable_direct(IoFile *file);

/* Returns the start of the file's tail, which was written last and is most likely to be cached. */
uint64_t io_file_get_cached_offset(const IoFile *file);

#endif
