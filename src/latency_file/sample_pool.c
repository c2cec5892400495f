/* Validates latencies and ranges, and adds them to the pool. */
#include "latency_file/reader.h"

void set_file_unit(Reader *reader, double stated_ns, const char *source)
{
    const double option_ns = reader->request->unit_ns;
    /* With several files, --unit applies only to the files that specify no unit. */
    const bool uses_option = option_ns > 0 && (stated_ns == 0 || reader->request->path_count == 1);
    SampleFile *file = reader->file;

    file->unit_ns = uses_option ? option_ns : stated_ns;
    if (uses_option && stated_ns > 0 && stated_ns != option_ns)
        file->unit_source =
            format_label("--unit, although %s says %s", source, get_time_unit_name(stated_ns));
    else if (uses_option)
        file->unit_source = format_label("--unit");
    else
        file->unit_source = format_label("%s", stated_ns > 0 ? source : "each value");
}

static COLD bool reject_latency(Reader *reader, double value, double unit_ns)
{
    if (unit_ns > 0)
        return REJECT_LINE(reader,
                           "%.15g %s is too large for a latency: a year or more, like a timestamp",
                           value, get_time_unit_name(unit_ns));

    /* The suggestion needs a --unit value, so it is labelled as an example. */
    const double example_ns = value < 1e4 ? NS_PER_MS : value < 1e6 ? NS_PER_US : 1;
    const double suggested_ns = reader->guessed_unit_ns > 0 ? reader->guessed_unit_ns : example_ns;
    return REJECT_WITH_FIX(
        reader, reader->line_number, make_fix(UNIT_OPTION, get_time_unit_name(suggested_ns)),
        "\"%.15g\" has no unit, and the file states none for certain; add --unit=ns, us, ms or s",
        value);
}

static ALWAYS_INLINE uint64_t convert_latency_inline(Reader *reader, double value, double unit_ns)
{
    unit_ns = unit_ns > 0 ? unit_ns : reader->file->unit_ns;
    if (UNLIKELY(!(value * unit_ns < MAX_LATENCY_NS) || (unit_ns == 0 && value != 0))) {
        reject_latency(reader, value, unit_ns);
        return 0;
    }
    return (uint64_t)(int64_t)(value * unit_ns + 0.5);
}

uint64_t convert_latency(Reader *reader, double value, double unit_ns)
{
    return convert_latency_inline(reader, value, unit_ns);
}

void add_latency(Reader *reader, double value, double unit_ns, uint64_t count)
{
    const uint64_t ns = convert_latency_inline(reader, value, unit_ns);

    accumulator_add_count(reader->pool->accumulator, ns, count);
    reader->file->latency_count += count;
    reader->file->used_line_count++;
}

void add_accumulator(Reader *reader, const Accumulator *source, uint64_t latency_count)
{
    Accumulator *target = reader->pool->accumulator;

    for (size_t i = 0; i < ARRAY_LENGTH(source->counts); i++)
        target->counts[i] += source->counts[i];
    for (unsigned i = 0; i < source->edge_count; i++)
        target->edge_counts[i] += source->edge_counts[i];
    accumulator_update_range(target, source->min_ns);
    accumulator_update_range(target, source->max_ns);
    reader->file->latency_count += latency_count;
    reader->file->used_line_count += latency_count;
}

void skip_or_reject_cell(Reader *reader, const char *field, InputCellKind kind)
{
    if (kind != CELL_MISSING) {
        REJECT_LINE(reader, "\"%s\" is %s", FORMAT_EXCERPT(field),
                    kind == CELL_NEGATIVE     ? "negative, which a latency cannot be"
                    : kind == CELL_NOT_FINITE ? "not a finite number"
                                              : "not a number, alone or with one time unit");
        return;
    }
    reader->file->missing_count++;
    if (strlen(field) > 1 && reader->file->first_text_line == 0)
        reader->file->first_text_line = reader->line_number;
}

uint64_t validate_count(Reader *reader, double count)
{
    const uint64_t total_count =
        reader->file->latency_count + reader->pool->samples->distribution.count;

    if (count >= 0 && count + (double)total_count <= 0x1p53 && count == (double)(int64_t)count)
        return (uint64_t)count;
    return REJECT_LINE(reader, "a count must be a whole number, from 0 to 2^53 in total");
}

/*
 * Inserts bin into the sorted bins of distribution, or adds its count to an equal bin. Returns
 * NULL, or the reason why that is impossible.
 */
static const char *insert_bin(Distribution *distribution, Bin bin)
{
    Bin *next = distribution->bins;
    const Bin *end = next + distribution->bin_count;

    /* Binary search for the first bin that ends above bin.low_ns. */
    for (size_t remaining = distribution->bin_count; remaining > 0; remaining /= 2)
        if (next[(remaining - 1) / 2].high_ns <= bin.low_ns)
            next += (remaining + 1) / 2;
    if (next < end && next->low_ns == bin.low_ns && next->high_ns == bin.high_ns) {
        next->count += bin.count;
        return nullptr;
    }
    if (next < end && next->low_ns < bin.high_ns)
        return "overlaps an earlier one; only histograms with the same edges can be pooled";
    if (distribution->bin_count == MAX_RANGES)
        return "exceeds the limit of 4096 different ranges";
    memmove(next + 1, next, (size_t)(end - next) * sizeof *next);
    *next = bin;
    distribution->bin_count++;
    return nullptr;
}

void add_range(Reader *reader, Range range, double unit_ns, uint64_t count)
{
    unit_ns = unit_ns > 0 ? unit_ns : reader->file->unit_ns;

    const Bin bin = {range.low > 0 ? rint(range.low * unit_ns) : 0,
                     rint(range.high * unit_ns) + range.includes_high, count};
    const double finite_edge = isinf(range.high) ? range.low : range.high;
    const char *cause = nullptr;

    reader->file->used_line_count++;
    reader->file->latency_count += count;
    if (count == 0)
        return;
    if (range.high + range.includes_high <= 0 || (range.low < 0 && isfinite(range.low)))
        cause = "holds negative values, which latencies cannot be";
    else if (unit_ns == 0 || bin.low_ns >= MAX_LATENCY_NS || finite_edge * unit_ns > 0x1p63)
        reject_latency(reader, finite_edge, unit_ns);
    else if (bin.low_ns >= bin.high_ns || (bin.low_ns == 0 && isinf(bin.high_ns)))
        cause = "is empty or has no bounds";
    else
        cause = insert_bin(&reader->pool->samples->distribution, bin);
    if (cause != nullptr)
        REJECT_LINE(reader, "the range from %.15g to %.15g %s", range.low, range.high, cause);
}

void add_cumulative_bucket(Reader *reader, CumulativeBucket *previous, double high,
                           double total_count, bool is_last)
{
    if (!(high >= previous->range.high && total_count >= previous->total_count))
        REJECT_LINE(reader, "the edges and counts of a cumulative histogram must not decrease");
    if (high > previous->range.high)
        previous->range = (Range){previous->range.high, high};
    add_range(reader, previous->range, 0,
              validate_count(reader, total_count - previous->total_count));
    previous->total_count = total_count;
    previous->is_incomplete = !is_last;
}

void require_last_bucket(Reader *reader, const CumulativeBucket *bucket)
{
    if (bucket->is_incomplete)
        REJECT_FILE(reader, 0, "the histogram is truncated, so the slowest latencies are missing");
}
