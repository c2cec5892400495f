#include "report/instrumentation_text.h"

#include <errno.h>
#include <string.h>

static Message format_perf_event_error(const InstrRow *row)
{
    const int error_number = row->skip.error_number;

    if (error_number != EACCES && error_number != EPERM)
        return format_message("perf_event_open: %s; needs a kernel, hypervisor and CPU that "
                              "support this trap and have one unused",
                              strerror(error_number));
    return format_message("perf_event_open: %s; needs %s, and no seccomp filter against the call",
                          strerror(error_number),
                          row->id == MODEL_wait_event_uprobe
                              ? "root (CAP_SYS_ADMIN)"
                              : "kernel.perf_event_paranoid at 2 or less");
}

Message format_model_skip_reason(const InstrRow *row)
{
    switch (row->skip.reason) {
    case MODEL_SKIP_NONE:
        break;
    case MODEL_SKIP_INTERRUPTED:
        return format_message("interrupted");
    case MODEL_SKIP_UNUSABLE_CLOCK:
        return format_message("the clock is unreadable or does not advance");
    case MODEL_SKIP_NO_TIMER:
        return format_message("no clock could time it");
    case MODEL_SKIP_COARSE_TIMER:
        return format_message("the system clock is too coarse or slow to time it");
    case MODEL_SKIP_NO_CACHED_FILE:
        return format_message("could not create or read a file in memory: %s",
                              strerror(row->skip.error_number));
    case MODEL_SKIP_NO_EVICTION:
        return format_message("no supported instruction evicts a cache line on this platform");
    case MODEL_SKIP_ONE_CPU:
        return format_message("this process may use only one CPU");
    case MODEL_SKIP_NO_AFFINITY:
        return format_message("this system cannot pin threads to CPUs");
    case MODEL_SKIP_THREAD_ERROR:
        return format_message("could not start a thread: %s", strerror(row->skip.error_number));
    case MODEL_SKIP_PIN_ERROR:
        return format_message("could not pin a thread to CPU %d", row->skip.cpu);
    case MODEL_SKIP_THREAD_TIMEOUT:
        return format_message("the thread on CPU %d timed out; that CPU is busy", row->skip.cpu);
    case MODEL_SKIP_NO_USDT:
        return format_message(
            "this build has no probes; build on Linux with <sys/sdt.h> (systemtap-sdt-dev)");
    case MODEL_SKIP_NO_PERF_EVENTS:
        return format_message("needs Linux's perf_event_open, which this build lacks");
    case MODEL_SKIP_NO_UPROBES:
        return format_message("the kernel has no uprobes; needs Linux 4.17 or later with "
                              "CONFIG_UPROBE_EVENTS, and /sys mounted");
    case MODEL_SKIP_NO_USDT_SITES:
        return format_message("found no probes in /proc/self/exe; needs /proc, and the "
                              ".note.stapsdt section in the binary");
    case MODEL_SKIP_PERF_EVENT_ERROR:
        return format_perf_event_error(row);
    case MODEL_SKIP_WRONG_TRAP_COUNT:
        return format_message("the kernel counted %.0f traps, expected %.0f",
                              (double)row->trap_count,
                              (double)(TRAPS_PER_EVENT * row->event_count));
    }
    return (Message){""};
}
