/*
 * The harness's probes on a scripted 4 GHz core, and file I/O that takes scripted time.
 *
 * FAKE_SMT_SIBLING="FROM UNTIL [CPU]" makes the SMT sibling of CPU, or of every CPU, busy between
 * those times in nanoseconds. FAKE_STORAGE selects what a read costs and how it is counted:
 *
 *     (unset)  every read is a cache hit, and none is counted as I/O, as on tmpfs
 *     disk     after POSIX_FADV_DONTNEED, reads are slow and counted
 *     zfs      every read is a cache hit, and all are counted, as in OpenZFS up to 2.2
 */
#include "bench/probes.h"
#include "platform/affinity.h"
#include "world.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

constexpr int64_t CYCLES_PER_NS = 4;
constexpr int64_t PASS_CYCLES = 16;
/* Reads shorter than MIN_TIMED_READ_BYTES are not benchmark I/O, and take no scripted time. */
constexpr size_t MIN_TIMED_READ_BYTES = 8192;
constexpr int64_t CACHED_BYTES_PER_NS = 4;
constexpr int64_t DISK_READ_NS = 50000;
constexpr int64_t FLUSH_NS = 1000000;

static bool is_file_evicted;
static long storage_block_count;

static bool is_sibling_busy(void)
{
    const char *setting = getenv("FAKE_SMT_SIBLING");
    BaseReading now;
    char *rest;

    if (setting == nullptr || !world_read(CLOCK_MONOTONIC, false, &now))
        return false;
    const double from_ns = strtod(setting, &rest);
    const double until_ns = strtod(rest, &rest);

    return (double)now.elapsed >= from_ns && (double)now.elapsed < until_ns &&
           (*rest == '\0' || strtol(rest, nullptr, 10) == get_current_cpu());
}

void run_cycle_probe(void *, size_t cycle_count)
{
    world_advance_time((int64_t)cycle_count / CYCLES_PER_NS);
}

void run_contention_probe(void *, size_t pass_count)
{
    world_advance_time((int64_t)pass_count * PASS_CYCLES / CYCLES_PER_NS *
                       (is_sibling_busy() ? 2 : 1));
}

void run_branch_probe(void *, size_t branch_count)
{
    world_advance_time((int64_t)branch_count / CYCLES_PER_NS);
}

double get_uncontended_pass_cycles(void)
{
    return PASS_CYCLES;
}

static bool is_storage_kind(const char *name)
{
    const char *setting = getenv("FAKE_STORAGE");

    return setting != nullptr && strcmp(setting, name) == 0;
}

int posix_fadvise(int, off_t, off_t, int advice)
{
    is_file_evicted |= advice == POSIX_FADV_DONTNEED && is_storage_kind("disk");
    return 0;
}

int fdatasync(int)
{
    world_advance_time(FLUSH_NS);
    return 0;
}

ssize_t pread(int descriptor, void *buffer, size_t bytes, off_t offset)
{
    if (bytes >= MIN_TIMED_READ_BYTES) {
        world_advance_time(is_file_evicted ? DISK_READ_NS : (int64_t)bytes / CACHED_BYTES_PER_NS);
        if (is_file_evicted || is_storage_kind("zfs"))
            storage_block_count += (long)(bytes / 512);
    }
    return preadv(descriptor, &(struct iovec){buffer, bytes}, 1, offset);
}

/* The first parameter is an enum in glibc and an int in musl. */
#ifdef __GLIBC__
int getrusage(__rusage_who_t, struct rusage *usage)
#else
int getrusage(int, struct rusage *usage)
#endif
{
    *usage = (struct rusage){.ru_inblock = storage_block_count};
    return 0;
}
