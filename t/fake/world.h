/* The fault-free time base: the real clocks in the preloaded library, or simulated ones. */
#ifndef FAKE_WORLD_H
#define FAKE_WORLD_H

#include <stdint.h>
#include <time.h>

/* A fault-free clock reading (ns), and the time since the first reading of any clock (elapsed). */
typedef struct {
    int64_t ns;
    int64_t elapsed;
    /* The elapsed time of a coarse clock's last tick. Equals elapsed for other clocks. */
    int64_t as_of;
} BaseReading;

/* Reads clock id into *reading. Returns false and sets errno if the clock does not exist. */
bool world_read(clockid_t id, bool by_syscall, BaseReading *reading);
void world_advance_time(int64_t ns);
int world_get_cpu(void);

#endif
