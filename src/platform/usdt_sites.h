/* Finds USDT probes in an executable's ELF notes, as tracers do. */
#ifndef PLATFORM_USDT_SITES_H
#define PLATFORM_USDT_SITES_H

#include <stddef.h>
#include <stdint.h>

/*
 * Stores the file offsets of up to capacity probes of provider in offsets, and returns their count.
 * executable must be a native ELF file.
 */
size_t find_usdt_sites(const char *executable, const char *provider, uint64_t *offsets,
                       size_t capacity);

#endif
