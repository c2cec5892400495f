/*
 * Each row is fetched through execute_instrumented_node, execute_scan, fetch_from_table,
 * fetch_heap_row and advance_cursor, and returned in a slot. The indirect calls, dead stores and
 * constant branches are deliberate. A server executes them for each row, and they are the
 * instructions that a clock read overlaps or waits for.
 */
#include "instrumentation/scan_model.h"

constexpr unsigned ROW_BYTES = 28;
constexpr unsigned ROW_SPACING = 32;
constexpr unsigned POINTER_IN_USE = 1;
constexpr int FORWARD = 1;

static const char buffer_slot_kind;
static volatile bool is_cancel_requested;
static volatile uint32_t transaction_being_decoded;

TIMED_FUNCTION void arena_reset(Arena *arena)
{
    if (UNLIKELY(arena->first_child != nullptr))
        arena->first_child = nullptr;
    if (UNLIKELY(!arena->is_reset))
        arena->is_reset = true;
}

/* The table is vacuumed, so every row in use is visible. */
static TIMED_FUNCTION void load_next_page(Cursor *cursor)
{
    cursor->page_number = (cursor->page_number + 1) % TABLE_PAGE_COUNT;
    cursor->buffer = (int32_t)cursor->page_number + 1;
    cursor->current.id.page_high = (uint16_t)(cursor->page_number >> 16);
    cursor->current.id.page_low = (uint16_t)cursor->page_number;
    current_usage->buffers[0]++; /* buffers[0] models shared_blks_hit. */

    const Page *page = &cursor->pages[cursor->buffer - 1];
    uint32_t count = 0;
    for (unsigned i = 0; i < ROWS_PER_PAGE; i++)
        if (page->pointers[i].state == POINTER_IN_USE)
            cursor->visible[count++] = (uint16_t)i;
    cursor->visible_count = count;
}

static TIMED_FUNCTION void advance_cursor(Cursor *cursor, int direction,
                                          bool (*key_test)(const RowRef *))
{
    uint32_t index = cursor->visible_index + (uint32_t)direction;
    uint32_t remaining_count =
        direction == FORWARD ? cursor->visible_count - index : cursor->visible_index;

    for (;; index += (uint32_t)direction, remaining_count--) {
        while (UNLIKELY(remaining_count == 0 || cursor->buffer == 0)) {
            load_next_page(cursor);
            remaining_count = cursor->visible_count;
            index = direction == FORWARD ? 0 : remaining_count - 1;
        }
        const Page *page = &cursor->pages[cursor->buffer - 1];
        const uint16_t position = cursor->visible[index];

        cursor->current.data = page->bytes + page->pointers[position].offset;
        cursor->current.length = page->pointers[position].length;
        cursor->current.id.position = position;
        if (LIKELY(key_test == nullptr) || key_test(&cursor->current))
            break;
    }
    cursor->visible_index = index;
}

static TIMED_FUNCTION bool store_in_slot(const RowRef *row, Slot *slot, int32_t buffer)
{
    if (UNLIKELY(slot->kind != &buffer_slot_kind || (slot->flags & SLOT_OWNS_ROW)))
        return false;
    slot->flags &= (uint16_t)~SLOT_EMPTY;
    slot->decoded_column_count = 0;
    slot->decoded_byte_count = 0;
    slot->row = row;
    slot->id = row->id;
    slot->table = row->table;
    if (UNLIKELY(slot->pinned_buffer != buffer))
        slot->pinned_buffer = buffer;
    return true;
}

static TIMED_FUNCTION bool fetch_heap_row(Cursor *cursor, int direction, Slot *slot)
{
    if (LIKELY(cursor->is_page_mode))
        advance_cursor(cursor, direction, cursor->key_test);
    if (UNLIKELY(cursor->current.data == nullptr))
        return false;
    if (LIKELY(cursor->table->returned_row_count != nullptr))
        ++*cursor->table->returned_row_count;
    return store_in_slot(&cursor->current, slot, cursor->buffer) && !slot_is_empty(slot);
}

static TIMED_FUNCTION Slot *fetch_from_table(const Scan *scan)
{
    Cursor *cursor = scan->cursor;
    Slot *slot = scan->slot;

    if (UNLIKELY(cursor == nullptr || transaction_being_decoded != 0))
        return nullptr;
    slot->table = cursor->table->id;
    return cursor->table->access->fetch_row(cursor, *scan->direction, slot) ? slot : nullptr;
}

static TIMED_FUNCTION Slot *execute_scan(Node *node)
{
    const Scan *scan = (const Scan *)node;

    if (UNLIKELY(is_cancel_requested))
        return nullptr;
    arena_reset(scan->arena);
    return fetch_from_table(scan);
}

static TIMED_FUNCTION Slot *execute_instrumented_node(Node *node)
{
    node_start(node->stats);
    Slot *slot = node->execute_uninstrumented(node);
    node_stop(node->stats, slot_is_empty(slot) ? 0 : 1);
    return slot;
}

/* Row pointers are stored from the start of the page, and rows from its end. */
static void fill_page(Page *page)
{
    for (unsigned i = 0; i < ROWS_PER_PAGE; i++) {
        const unsigned offset = TABLE_PAGE_BYTES - (i + 1) * ROW_SPACING;

        page->pointers[i] = (RowPointer){offset & 0x7FFFU, POINTER_IN_USE, ROW_BYTES};
    }
}

void scan_open(Scan *scan, const NodeStats *settings)
{
    static const AccessMethod heap = {fetch_heap_row};

    scan->node = (Node){settings != nullptr ? execute_instrumented_node : execute_scan,
                        execute_scan, nullptr, &scan->storage.stats};
    scan->cursor = &scan->storage.cursor;
    scan->slot = &scan->storage.slot;
    scan->arena = &scan->storage.arena;
    scan->direction = &scan->storage.direction;

    if (settings != nullptr)
        scan->storage.stats = *settings;
    scan->storage.table = (Relation){1, &heap, &scan->storage.returned_row_count};
    scan->storage.cursor =
        (Cursor){.table = &scan->storage.table, .pages = scan->storage.pages, .is_page_mode = true};
    scan->storage.slot = (Slot){.flags = SLOT_EMPTY, .kind = &buffer_slot_kind};
    scan->storage.direction = FORWARD;
    for (size_t page = 0; page < TABLE_PAGE_COUNT; page++)
        fill_page(&scan->storage.pages[page]);
}
