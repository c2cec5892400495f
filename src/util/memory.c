#include "util/memory.h"

#include <assert.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *exit_if_null(void *memory)
{
    if (memory == nullptr) {
        fputs("pg_test_timing: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

void *allocate_zeroed(size_t count, size_t size)
{
    return exit_if_null(calloc(count > 0 ? count : 1, size));
}

void *reallocate_array(void *memory, size_t count, size_t size)
{
    ptrdiff_t bytes;

    assert(count > 0 && size > 0);
    return exit_if_null(ckd_mul(&bytes, count, size) ? nullptr : realloc(memory, (size_t)bytes));
}

void *grow_array_by_one(void *items, size_t count, size_t size)
{
    /* The capacity doubles whenever the count reaches a power of two. */
    if (items == nullptr || (count & (count - 1)) == 0)
        items = reallocate_array(items, 2 * count + 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
