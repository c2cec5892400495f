#include "platform/tracer.h"

#include "platform/usdt_sites.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char executable_path[] = "/proc/self/exe";

/* Arguments of perf_event_open. */
constexpr int CALLING_THREAD = 0;
constexpr int ANY_CPU = -1;
constexpr int NO_GROUP = -1;

static TracerStatus open_event(Tracer *tracer, struct perf_event_attr *event)
{
    event->size = sizeof *event;
    const long descriptor = syscall(SYS_perf_event_open, event, CALLING_THREAD, ANY_CPU, NO_GROUP,
                                    PERF_FLAG_FD_CLOEXEC);

    if (descriptor < 0)
        return TRACER_OPEN_ERROR;
    tracer->descriptors[tracer->descriptor_count++] = (int)descriptor;
    return TRACER_ATTACHED;
}

/* Returns the event type that the kernel assigned to uprobes at boot, or 0 if it has none. */
static uint32_t read_uprobe_event_type(void)
{
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    char line[16] = "";

    if (file == nullptr)
        return 0;
    const bool has_line = fgets(line, sizeof line, file) != nullptr;
    fclose(file);
    return has_line ? (uint32_t)strtoul(line, nullptr, 10) : 0;
}

TracerStatus tracer_attach_uprobes(Tracer *tracer, const char *usdt_provider)
{
    const uint32_t type = read_uprobe_event_type();
    uint64_t offsets[MAX_TRACER_EVENTS];
    const size_t site_count =
        find_usdt_sites(executable_path, usdt_provider, offsets, MAX_TRACER_EVENTS);

    if (type == 0)
        return TRACER_NO_UPROBES;
    if (site_count == 0)
        return TRACER_NO_USDT_SITES;
    for (size_t i = 0; i < site_count; i++) {
        /* config1 is the executable's path, and config2 is the probe's file offset. */
        struct perf_event_attr event = {
            .type = type, .config1 = (uintptr_t)executable_path, .config2 = offsets[i]};

        if (open_event(tracer, &event) != TRACER_ATTACHED)
            return TRACER_OPEN_ERROR;
    }
    return TRACER_ATTACHED;
}

TracerStatus tracer_attach_watchpoint(Tracer *tracer, const volatile uint32_t *word)
{
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = (uintptr_t)word,
                                    .bp_len = HW_BREAKPOINT_LEN_4,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};

    return open_event(tracer, &event);
}

uint64_t tracer_detach(const Tracer *tracer)
{
    uint64_t total_count = 0;

    for (size_t i = 0; i < tracer->descriptor_count; i++) {
        uint64_t trap_count;

        if (read(tracer->descriptors[i], &trap_count, sizeof trap_count) == sizeof trap_count)
            total_count += trap_count;
        close(tracer->descriptors[i]);
    }
    return total_count;
}
