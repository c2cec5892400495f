/* The tracer.h stubs for systems without perf_event_open. */
#include "platform/tracer.h"

TracerStatus tracer_attach_uprobes(Tracer *, const char *)
{
    return TRACER_UNSUPPORTED;
}

TracerStatus tracer_attach_watchpoint(Tracer *, const volatile uint32_t *)
{
    return TRACER_UNSUPPORTED;
}

uint64_t tracer_detach(const Tracer *)
{
    return 0;
}
