/* Attaches uprobes or a watchpoint to the calling thread, and lets the kernel count the traps. */
#ifndef PLATFORM_TRACER_H
#define PLATFORM_TRACER_H

#include <stddef.h>
#include <stdint.h>

constexpr size_t MAX_TRACER_EVENTS = 32;

/* A set of perf events. Zero-initialize it, and call tracer_detach even if attaching failed. */
typedef struct {
    int descriptors[MAX_TRACER_EVENTS];
    size_t descriptor_count;
} Tracer;

typedef enum {
    TRACER_ATTACHED,
    TRACER_UNSUPPORTED, /* This build has no perf_event_open. */
    TRACER_NO_UPROBES,
    TRACER_NO_USDT_SITES,
    TRACER_OPEN_ERROR, /* perf_event_open failed and set errno. */
} TracerStatus;

[[nodiscard]] TracerStatus tracer_attach_uprobes(Tracer *tracer, const char *usdt_provider);
[[nodiscard]] TracerStatus tracer_attach_watchpoint(Tracer *tracer, const volatile uint32_t *word);
/* Closes the tracer's events, and returns the number of traps since it was attached. */
uint64_t tracer_detach(const Tracer *tracer);

#endif
