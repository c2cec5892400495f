/* The read_route.h stub for systems without seccomp. */
#include "platform/read_route.h"

ReadRoute detect_read_route(int64_t (*read_clock)(void))
{
    (void)read_clock;
    return ROUTE_UNKNOWN;
}
