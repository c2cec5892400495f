/*
 * A layout defines the edges of a histogram's buckets. Its floor is the upper edge of the first
 * bucket, and its ceiling is the lower edge of the last, unbounded one.
 */
#ifndef HISTOGRAM_LAYOUT_H
#define HISTOGRAM_LAYOUT_H

#include "util/text.h"

#include <stdint.h>

constexpr int COUNTER_BYTES = 8;
constexpr int MAX_LAYOUT_BUCKETS = 4096;
constexpr unsigned MAX_SUB_BITS = 7;
constexpr unsigned MAX_FLOOR_SHIFT = 40;
constexpr unsigned MAX_EXPLICIT_EDGES = 255;

/*
 * Either a list of edges, or the arguments of bucket_log_linear, applied to nanoseconds or to whole
 * microseconds.
 */
typedef struct {
    Label name; /* The exact name, for JSON. Text output uses layout_format_title. */
    unsigned shift;
    unsigned sub_bits;
    unsigned bucket_count;
    bool uses_whole_us;
    bool has_explicit_edges;
    double requested_floor_ns; /* the floor in --layout if it was rounded, otherwise 0 */
    /* The lower edge of each bucket, starting with 0. */
    uint64_t explicit_edges[MAX_EXPLICIT_EDGES + 1];
} Layout;

/* LAYOUT(name, shift, sub_bits, bucket_count, uses_whole_us). The first layout is the default. */
#define NAMED_LAYOUTS(LAYOUT)                       \
    LAYOUT(pg_stat_io_histogram, 13, 0, 16, false)  \
    LAYOUT(pg_stat_io_histogram_v1, 7, 0, 12, true) \
    LAYOUT(wait_event_timing, 10, 0, 32, false)     \
    LAYOUT(pg_test_timing, 0, 0, 64, false)         \
    LAYOUT(fio, 0, 6, 1856, false)

#define DECLARE_LAYOUT_INDEX(name, ...) LAYOUT_##name,
enum { NAMED_LAYOUTS(DECLARE_LAYOUT_INDEX) NAMED_LAYOUT_COUNT };

extern const Layout named_layouts[NAMED_LAYOUT_COUNT];
#define DEFAULT_LAYOUT (&named_layouts[0])

/* Returns the named layout with these edges, or else one whose name layout_parse accepts. */
Layout layout_create(unsigned shift, unsigned sub_bits, unsigned bucket_count);
/* edges holds the lower edge of each bucket except the first, in ascending order. */
Layout layout_create_from_edges(const uint64_t *edges, unsigned edge_count);
/*
 * Parses a name, a list of edges that all have units, or FLOOR,BUCKETS[,SUB_BITS]. FLOOR is rounded
 * to the nearest power of two of nanoseconds. Returns false and sets error if string is invalid.
 */
[[nodiscard]] bool layout_parse(const char *string, Layout *layout, Message *error);
/* Returns the name if it is short, or else the range, such as "1.02 us to 4.29 s". */
Label layout_format_title(const Layout *layout);
/* Formats a floor or ceiling with at most three significant digits, such as "134 ms" or "1 ms". */
Label format_layout_limit(double ns);
/* Formats an edge without rounding, as --layout accepts it, such as "16.384us". */
Label format_exact_edge(double ns);
/* Returns a short --layout argument, such as "1us,24", for a layout from layout_create. */
Label layout_format_argument(const Layout *layout);
bool layouts_are_equal(const Layout *a, const Layout *b);
/* Returns the index in named_layouts, or NAMED_LAYOUT_COUNT if no entry has these edges. */
size_t find_named_layout_index(const Layout *layout);

unsigned layout_find_bucket(const Layout *layout, double ns);
/* Returns the lower edge of bucket in ns, or INFINITY if bucket >= bucket_count. */
double layout_get_edge(const Layout *layout, unsigned bucket);

static inline bool is_named_layout(const Layout *layout)
{
    return find_named_layout_index(layout) < NAMED_LAYOUT_COUNT;
}

static inline double layout_get_floor(const Layout *layout)
{
    return layout_get_edge(layout, 1);
}

static inline double layout_get_ceiling(const Layout *layout)
{
    return layout_get_edge(layout, layout->bucket_count - 1);
}

static inline unsigned layout_get_bytes(const Layout *layout)
{
    return layout->bucket_count * COUNTER_BYTES;
}

#endif
