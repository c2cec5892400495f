/* The histograms that bpftrace and the BCC tools print. */
#include "latency_file/file_format.h"

typedef struct {
    Label series;  /* The series name of the buckets that follow. */
    bool has_name; /* the map name has been parsed, so is_selected is valid */
    bool is_selected;
} TracerState;

static LineKind add_bucket(Reader *reader, Range range, double count, const char *bar)
{
    if (reader == nullptr)
        return SIGNATURE_LINE;

    const TracerState *state = reader->format_state;
    const Span series = make_span(state->series.text);
    const uint64_t valid_count = validate_count(reader, count);
    const bool is_selected =
        state->has_name ? state->is_selected : is_series_selected(reader, series, true);

    /* Text after the bar can be further buckets, if the line breaks were lost. */
    if (strpbrk(bar, DIGITS) != nullptr)
        return MALFORMED_LINE;
    /* The values are integers, so [4, 7] includes all latencies below 8. */
    if (is_selected)
        add_range(reader, (Range){range.low, range.high + range.includes_high}, 0, valid_count);
    record_series(reader, series, valid_count, is_selected);
    return SIGNATURE_LINE;
}

/* Begins the histogram that line names: "@map:" or "@map[key]:". */
static void begin_map(Reader *reader, const char *line)
{
    TracerState *state = reader->format_state;
    const Span map = {line, strcspn(line, "[:")};
    const Label name = format_label("%.*s", (int)map.length, map.start);
    const bool may_be_latency = is_time_heading(name.text) || !has_word(name.text, ATTRIBUTE_WORDS);

    state->series = format_label("%.*s", (int)strlen(line) - 1, line);
    state->has_name = true;
    state->is_selected =
        is_series_selected(reader, map, may_be_latency && register_default_metric(reader, map)) ||
        is_series_selected(reader, make_span(state->series.text), false);
    if (!state->is_selected)
        return;
    if (!may_be_latency)
        REJECT_LINE(reader, "\"%s\" is not a latency", FORMAT_EXCERPT(name.text));
    set_file_unit(reader, get_heading_unit_ns(name.text), "the map's name");
    reader->guessed_unit_ns = guess_heading_unit_ns(name.text);
}

/* Parses a bpftrace line. A bucket line has the format "[1M, 2M)  3 |@@|". */
static LineKind parse_bpftrace_line(Reader *reader, const char *line)
{
    const char *cursor = line = skip_whitespace(line);
    Range range;
    const double count = consume_range(&cursor, &range) ? consume_number(&cursor) : NAN;

    if (!isnan(count) && consume_text(&cursor, "|"))
        return add_bucket(reader, range, count, cursor);
    if (reader == nullptr || line[0] != '@' || line[strlen(line) - 1] != ':')
        return line[0] == '[' || has_prefix(line, "(...") ? MALFORMED_LINE : OTHER_LINE;
    begin_map(reader, line);
    return VALID_LINE;
}

const FileFormat bpftrace_format = {"bpftrace histogram", parse_bpftrace_line,
                                    .state_size = sizeof(TracerState)};

/*
 * Parses a BCC line. A bucket line such as "128 -> 255 : 12 |***|" follows the header "usecs :
 * count distribution" and an optional series line such as "disk = sda".
 */
static LineKind parse_bcc_line(Reader *reader, const char *line)
{
    const char *cursor = line = skip_whitespace(line);
    const double low = consume_number(&cursor);
    const double high = consume_text(&cursor, "->") ? consume_number(&cursor) : NAN;
    const double count = consume_text(&cursor, ":") ? consume_number(&cursor) : NAN;

    if (!isnan(low + high + count) && (consume_text(&cursor, "|") || *cursor == '\0'))
        return add_bucket(reader, (Range){low, high, true}, count, cursor);
    if (reader == nullptr || has_text(line, " -> ") || has_text(line, " |*"))
        return MALFORMED_LINE;
    if (has_text(line, ": count")) {
        const Label heading = format_label("%.*s", (int)strcspn(line, ":"), line);

        if (!is_allowlisted_heading(heading.text) && !is_time_heading(heading.text))
            REJECT_LINE(reader, "\"%s\" is not a latency; keep only the histograms of latencies",
                        sanitize_bytes(line, strcspn(line, ": "), 60).text);
        set_file_unit(reader, get_heading_unit_ns(heading.text), "the header");
    } else if (has_text(line, " = ") && !has_prefix(line, "avg")) {
        ((TracerState *)reader->format_state)->series = format_label("%s", line);
    }
    return OTHER_LINE;
}

const FileFormat bcc_format = {"BCC histogram", parse_bcc_line, .state_size = sizeof(TracerState)};
