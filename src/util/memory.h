/* Allocation that never returns NULL: when memory is exhausted, the program exits with status 2. */
#ifndef UTIL_MEMORY_H
#define UTIL_MEMORY_H

#include <stddef.h>

void *allocate_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *reallocate_array(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* A dynamic array. It starts zeroed, and its owner frees items. */
#define LIST_OF(type) \
    struct {          \
        type *items;  \
        size_t count; \
    }
/* Appends a zeroed item, and returns a pointer to it that is valid until the next append. */
#define LIST_APPEND(list)                                              \
    ((list)->items = (typeof((list)->items))grow_array_by_one(         \
         (void *)(list)->items, (list)->count, sizeof *(list)->items), \
     &(list)->items[(list)->count++])
#define FOR_EACH(item, list)                             \
    for (typeof(*(list)->items) *(item) = (list)->items; \
         (item) != nullptr && (item) < (list)->items + (list)->count; (item)++)

void *grow_array_by_one(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
