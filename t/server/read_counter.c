/*
 * A library to preload into a PostgreSQL server. It counts the CLOCK_MONOTONIC reads of all the
 * server's processes in the first 8 bytes of the file that READ_COUNT_FILE names.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static _Atomic uint64_t *read_count;
typedef int (*ClockReader)(clockid_t, struct timespec *);

static ClockReader real_clock_gettime;

[[gnu::constructor]] static void map_count_file(void)
{
    const char *path = getenv("READ_COUNT_FILE");
    const int file = path != nullptr ? open(path, O_RDWR) : -1;

    real_clock_gettime = (ClockReader)dlsym(RTLD_NEXT, "clock_gettime");
    if (file < 0)
        abort();
    read_count = mmap(nullptr, sizeof *read_count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (read_count == nullptr)
        map_count_file();
    if (clock_id == CLOCK_MONOTONIC)
        (*read_count)++;
    return real_clock_gettime(clock_id, tp);
}
