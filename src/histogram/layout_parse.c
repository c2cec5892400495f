/* Parses the argument of --layout. */
#include "bucket.h"
#include "histogram/layout.h"
#include "util/units.h"

#include <math.h>
#include <strings.h>

static bool set_syntax_error(Message *error)
{
    Message names = {""};

    for (size_t i = 0; i < NAMED_LAYOUT_COUNT; i++)
        message_append_item(&names, ", ", named_layouts[i].name.text);
    return set_error(error,
                     "give FLOOR,BUCKETS[,SUB_BITS], such as 8us,16; edges that each have a unit, "
                     "such as 1ms,2.5ms,5ms; or one of %s",
                     names.text);
}

/* Returns the item at *cursor, and sets *cursor to the next item, or to NULL after the last. */
static Message read_item(const char **cursor)
{
    const char *item = *cursor;
    const size_t length = strcspn(item, ",:");

    *cursor = item[length] == '\0' ? nullptr : item + length + 1;
    return format_message("%.*s", (int)length, item);
}

static bool parse_time_with_unit(Message item, double *ns)
{
    return !parse_number(item.text, ns) && parse_time(item.text, 1, ns);
}

static bool is_edge_list(const char *cursor)
{
    double ns;

    while (cursor != nullptr)
        if (!parse_time_with_unit(read_item(&cursor), &ns))
            return false;
    return true;
}

static bool parse_edge_list(const char *cursor, Layout *layout, Message *error)
{
    uint64_t edges[MAX_EXPLICIT_EDGES];
    unsigned edge_count = 0;
    double ns = 0;

    while (cursor != nullptr && parse_time_with_unit(read_item(&cursor), &ns)) {
        ns = round(ns);
        /* Skip a leading 0, which is the implicit lower edge of bucket 0. */
        if (ns == 0 && edge_count == 0 && cursor != nullptr)
            continue;
        if (ns < 1 || ns > 0x1p63)
            return set_error(error, "an edge must be from 1 ns to 2^63 ns");
        if (edge_count > 0 && (uint64_t)ns <= edges[edge_count - 1])
            return set_error(error, "the edges must be in ascending order, but %s follows %s",
                             format_edge(ns).text, format_edge((double)edges[edge_count - 1]).text);
        if (edge_count == MAX_EXPLICIT_EDGES)
            return set_error(error, "give at most %u edges", MAX_EXPLICIT_EDGES);
        edges[edge_count++] = (uint64_t)ns;
    }
    *layout = layout_create_from_edges(edges, edge_count);
    return true;
}

static bool is_integer_in_range(double number, double min, double max)
{
    return number == floor(number) && number >= min && number <= max;
}

static bool parse_log_linear_layout(const char *cursor, Layout *layout, Message *error)
{
    double floor_ns;
    double bucket_count;
    double sub_bits = 0;

    if (!parse_time(read_item(&cursor).text, 1, &floor_ns) || cursor == nullptr ||
        !parse_number(read_item(&cursor).text, &bucket_count) ||
        (cursor != nullptr && !parse_number(read_item(&cursor).text, &sub_bits)) ||
        cursor != nullptr)
        return set_syntax_error(error);
    if (floor_ns < 1 || round(log2(floor_ns)) > MAX_FLOOR_SHIFT)
        return set_error(error, "the floor must be from 1 ns to 2^%u ns", MAX_FLOOR_SHIFT);
    if (!is_integer_in_range(bucket_count, 2, MAX_LAYOUT_BUCKETS))
        return set_error(error, "the number of buckets must be in range 2..%d", MAX_LAYOUT_BUCKETS);
    if (!is_integer_in_range(sub_bits, 0, MAX_SUB_BITS))
        return set_error(error, "the sub-bucket bits must be in range 0..%u", MAX_SUB_BITS);

    const unsigned shift = (unsigned)round(log2(floor_ns));
    const unsigned reachable_count =
        bucket_log_linear(UINT64_MAX, shift, (unsigned)sub_bits, UINT32_MAX) + 1;
    if (bucket_count > reachable_count)
        return set_error(error, "with that floor, 64-bit latencies reach only %u buckets",
                         reachable_count);
    *layout = layout_create(shift, (unsigned)sub_bits, (unsigned)bucket_count);
    if (round(floor_ns) != layout_get_floor(layout))
        layout->requested_floor_ns = floor_ns;
    return true;
}

bool layout_parse(const char *string, Layout *layout, Message *error)
{
    for (size_t i = 0; i < NAMED_LAYOUT_COUNT; i++) {
        if (strcasecmp(string, named_layouts[i].name.text) == 0) {
            *layout = named_layouts[i];
            return true;
        }
    }
    return is_edge_list(string) ? parse_edge_list(string, layout, error)
                                : parse_log_linear_layout(string, layout, error);
}
