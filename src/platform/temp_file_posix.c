#include "platform/temp_file.h"

#include "util/memory.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

int temp_file_create(const char *directory)
{
    Text path = {};
    int descriptor;

#ifdef O_TMPFILE
    descriptor = open(directory, O_TMPFILE | O_EXCL | O_RDWR, 0600);
    if (descriptor >= 0)
        return descriptor;
#endif
    /* Not every file system supports O_TMPFILE, so the fallback creates a file and unlinks it. */
    text_append(&path, "%s/pg_test_timing.XXXXXX", directory);
    descriptor = mkstemp(path.data);
    const int error = errno;
    if (descriptor >= 0)
        unlink(path.data);
    free(path.data);
    errno = error;
    return descriptor;
}

/* NetBSD headers can define the flag although the C library, before release 11, lacks the call. */
#if defined(MFD_CLOEXEC) && !defined(__NetBSD__)
int open_cached_file(size_t bytes)
{
    const int descriptor = memfd_create("pg_test_timing", MFD_CLOEXEC);

    if (descriptor < 0)
        return -1;
    /* The pages must be written, because a read of a hole copies no page. */
    void *zeros = allocate_zeroed(1, bytes);
    const bool is_filled = temp_file_write(descriptor, zeros, bytes, 0);
    const int error_number = errno;

    free(zeros);
    if (!is_filled)
        close(descriptor);
    errno = error_number;
    return is_filled ? descriptor : -1;
}
#else
int open_cached_file(size_t)
{
    return open("/bin/sh", O_RDONLY | O_CLOEXEC);
}
#endif

bool get_free_space(const char *directory, double *bytes)
{
    struct statvfs space;

    if (statvfs(directory, &space) != 0)
        return false;
    *bytes = (double)space.f_bavail * (double)space.f_frsize;
    return true;
}

bool temp_file_read(int descriptor, void *buffer, size_t bytes, uint64_t offset)
{
    const ssize_t byte_count = pread(descriptor, buffer, bytes, (off_t)offset);

    if (byte_count >= 0 && byte_count != (ssize_t)bytes)
        errno = EIO; /* A short read does not set errno. */
    return byte_count == (ssize_t)bytes;
}

/* Retries after a short write, so that errno gives the cause: a full disk, a quota or a ulimit. */
bool temp_file_write(int descriptor, const void *buffer, size_t bytes, uint64_t offset)
{
    for (size_t byte_count = 0; byte_count < bytes;) {
        const ssize_t written_count = pwrite(descriptor, (const char *)buffer + byte_count,
                                             bytes - byte_count, (off_t)(offset + byte_count));

        if (written_count <= 0)
            return false;
        byte_count += (size_t)written_count;
    }
    return true;
}

bool temp_file_flush(int descriptor)
{
#if defined(_POSIX_SYNCHRONIZED_IO) && _POSIX_SYNCHRONIZED_IO > 0 || defined(__FreeBSD__)
    return fdatasync(descriptor) == 0;
#else
    return fsync(descriptor) == 0;
#endif
}

/* posix_fadvise is optional in POSIX: macOS and OpenBSD lack it. */
void temp_file_evict(int descriptor)
{
#ifdef POSIX_FADV_DONTNEED
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
#else
    (void)descriptor;
#endif
}

bool temp_file_set_readahead(int descriptor, bool is_enabled)
{
#if defined(POSIX_FADV_RANDOM)
    errno = posix_fadvise(descriptor, 0, 0, is_enabled ? POSIX_FADV_NORMAL : POSIX_FADV_RANDOM);
    return errno == 0;
#elif defined(F_RDAHEAD)
    return fcntl(descriptor, F_RDAHEAD, (int)is_enabled) != -1;
#else
    (void)descriptor;
    errno = ENOTSUP;
    return is_enabled;
#endif
}

bool temp_file_set_direct(int descriptor, bool is_enabled)
{
#if defined(O_DIRECT)
    const int flags = fcntl(descriptor, F_GETFL);

    return flags != -1 &&
           fcntl(descriptor, F_SETFL, is_enabled ? flags | O_DIRECT : flags & ~O_DIRECT) != -1;
#elif defined(F_NOCACHE)
    return fcntl(descriptor, F_NOCACHE, (int)is_enabled) != -1;
#else
    (void)descriptor;
    errno = ENOTSUP;
    return !is_enabled;
#endif
}

double get_storage_bytes_read(void)
{
#ifdef __linux__ /* ru_inblock counts 512-byte blocks on Linux, but operations on the BSDs. */
    struct rusage usage;

    if (getrusage(RUSAGE_SELF, &usage) == 0)
        return 512.0 * (double)usage.ru_inblock;
#endif
    return NAN;
}
