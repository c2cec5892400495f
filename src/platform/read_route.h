/* Detects whether reading a clock enters the kernel. */
#ifndef PLATFORM_READ_ROUTE_H
#define PLATFORM_READ_ROUTE_H

#include "platform/host_info.h"

#include <stdint.h>

/* read_clock must call the C library. The route is observed, not inferred from the read cost. */
ReadRoute detect_read_route(int64_t (*read_clock)(void));

#endif
