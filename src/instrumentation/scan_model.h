/* A model of a sequential scan of a cached table, with the same call layers as PostgreSQL's. */
#ifndef INSTRUMENTATION_SCAN_MODEL_H
#define INSTRUMENTATION_SCAN_MODEL_H

#include "instrumentation/node.h"

/* The row count of a page in a table with one integer column. */
constexpr unsigned ROWS_PER_PAGE = 226;
constexpr unsigned TABLE_PAGE_COUNT = 4;
constexpr unsigned TABLE_PAGE_BYTES = 8192;

typedef struct {
    uint16_t page_high;
    uint16_t page_low;
    uint16_t position;
} RowId;

typedef struct {
    uint32_t length;
    RowId id;
    uint32_t table;
    const void *data;
} RowRef;

constexpr uint16_t SLOT_EMPTY = 1 << 1;
constexpr uint16_t SLOT_OWNS_ROW = 1 << 2;

typedef struct {
    uint16_t flags;
    uint16_t decoded_column_count;
    const void *kind;
    RowId id;
    uint32_t table;
    const RowRef *row;
    uint32_t decoded_byte_count;
    int32_t pinned_buffer;
} Slot;

/* A per-row memory context. count(*) allocates nothing in it, but still resets it. */
typedef struct Arena Arena;
struct Arena {
    Arena *first_child;
    bool is_reset;
};

typedef struct Node Node;
struct Node {
    Slot *(*execute)(Node *node);
    Slot *(*execute_uninstrumented)(Node *node);
    const void *changed_parameters;
    NodeStats *stats;
};

typedef struct Cursor Cursor;

typedef struct {
    bool (*fetch_row)(Cursor *cursor, int direction, Slot *slot);
} AccessMethod;

typedef struct {
    uint32_t id;
    const AccessMethod *access;
    /* The statistics counter, or NULL while statistics are disabled. */
    uint64_t *returned_row_count;
} Relation;

typedef struct {
    unsigned offset : 15;
    unsigned state : 2;
    unsigned length : 15;
} RowPointer;

typedef union {
    RowPointer pointers[ROWS_PER_PAGE];
    char bytes[TABLE_PAGE_BYTES];
} Page;

struct Cursor {
    const Relation *table;
    const Page *pages;
    bool is_page_mode;
    bool (*key_test)(const RowRef *row);
    uint32_t page_number;
    int32_t buffer; /* The 1-based buffer number, or 0 before the first row. */
    RowRef current;
    uint32_t visible_index;
    uint32_t visible_count;
    uint16_t visible[ROWS_PER_PAGE];
};

/* The pointers refer to members of storage, so that a scan is one allocation. */
typedef struct {
    Node node;
    Cursor *cursor;
    Slot *slot;
    Arena *arena;
    const int *direction;
    struct {
        NodeStats stats;
        Cursor cursor;
        Slot slot;
        Arena arena;
        Relation table;
        int direction;
        uint64_t returned_row_count;
        Page pages[TABLE_PAGE_COUNT];
    } storage;
} Scan;

/* scan must be zeroed. A NULL settings disables instrumentation. The scan wraps at its end. */
void scan_open(Scan *scan, const NodeStats *settings);
void arena_reset(Arena *arena);

static inline bool slot_is_empty(const Slot *slot)
{
    return slot == nullptr || (slot->flags & SLOT_EMPTY);
}

#endif
