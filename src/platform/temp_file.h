/* Unnamed temporary files, which the OS deletes even if the process terminates abnormally. */
#ifndef PLATFORM_TEMP_FILE_H
#define PLATFORM_TEMP_FILE_H

#include <stddef.h>
#include <stdint.h>

constexpr size_t DIRECT_IO_ALIGNMENT = 4096;

/* On failure, the functions below return -1 or false, and set errno. */
[[nodiscard]] int temp_file_create(const char *directory);
/*
 * Opens a file whose first bytes can be read from memory with temp_file_read, without writing to
 * any file system. The file is a memfd if the OS supports memfd_create, and otherwise an existing
 * executable.
 */
[[nodiscard]] int open_cached_file(size_t bytes);
[[nodiscard]] bool get_free_space(const char *directory, double *bytes);
[[nodiscard]] bool temp_file_read(int descriptor, void *buffer, size_t bytes, uint64_t offset);
[[nodiscard]] bool temp_file_write(int descriptor, const void *buffer, size_t bytes,
                                   uint64_t offset);
[[nodiscard]] bool temp_file_flush(int descriptor);

/*
 * Requests that the OS drop the file's clean pages from its cache. The OS may ignore the request.
 */
void temp_file_evict(int descriptor);
[[nodiscard]] bool temp_file_set_readahead(int descriptor, bool is_enabled);
/*
 * Enables or disables direct I/O. While it is enabled, only reads are allowed, and their buffer,
 * offset and size must be multiples of DIRECT_IO_ALIGNMENT. Success does not prove that reads reach
 * the storage: tmpfs and ZFS may accept the flag and read from memory, and macOS uses cached pages.
 */
[[nodiscard]] bool temp_file_set_direct(int descriptor, bool is_enabled);
/*
 * Returns the number of bytes that this process has read from storage, or NAN if the OS does not
 * count them.
 */
double get_storage_bytes_read(void);

#endif
