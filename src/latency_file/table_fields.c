/* Splits the rows of a table into fields. */
#include "latency_file/table.h"

#define BOX_DRAWING_BAR "\xE2\x94\x82"

/*
 * Examines MASK_BYTES bytes at a time. Each quote inverts the bits of quoted from its own position
 * upwards, and the top bit carries the state into the next block.
 */
void split_fields(const char *line, char separator, Fields *fields)
{
    /* psql and COPY's text format do not quote fields, so a quote is literal in their output. */
    const bool has_quoting = separator == ',' || separator == ';';
    const char *block = separator == ANY_WHITESPACE ? skip_whitespace(line) : line;
    uint64_t quoted = 0;

    fields->starts[0] = block;
    for (fields->count = 1;; block += MASK_BYTES, quoted = -(quoted >> 63)) {
        const uint64_t terminators = compute_byte_mask(block, '\0');
        const uint64_t in_line = (terminators - 1) & ~terminators;
        uint64_t separators = compute_byte_mask(block, separator);

        if (separator == ANY_WHITESPACE) {
            const bool continues_run = block > line && (block[-1] == ' ' || block[-1] == '\t');

            separators |= compute_byte_mask(block, '\t');
            separators &= ~(separators << 1 | continues_run);
        }
        for (uint64_t quotes = has_quoting ? compute_byte_mask(block, '"') & in_line : 0;
             quotes != 0; quotes &= quotes - 1)
            quoted ^= quotes | -quotes;
        for (separators &= in_line & ~quoted; separators != 0 && fields->count <= MAX_COLUMNS;
             separators &= separators - 1)
            fields->starts[fields->count++] = block + __builtin_ctzll(separators) + 1;
        if (terminators != 0) {
            fields->starts[fields->count] = block + __builtin_ctzll(terminators) + 1;
            fields->has_open_quote = quoted >> 63;
            return;
        }
    }
}

/* psql does not escape '|' within a value, but aligns the separators with the border's '+'. */
static void align_with_border(Fields *row, const Fields *border)
{
    const char *byte = row->starts[0];

    row->count = 1;
    for (ptrdiff_t position = 1; *byte != '\0'; position += (*byte++ & 0xC0) != 0x80)
        if (*byte == '|' && row->count < border->count &&
            position == border->starts[row->count] - border->starts[0])
            row->starts[row->count++] = byte + 1;
    row->starts[row->count] = byte + 1;
}

/* Merges the fields that the separator within an unquoted range, such as [8,16), has split. */
static void join_ranges(Fields *row)
{
    size_t kept_count = 0;

    for (size_t i = 0; i < row->count; i++) {
        const char *end = row->starts[kept_count++] = row->starts[i];

        if (!is_digit(*end) && consume_range(&end, &(Range){}))
            while (i + 1 < row->count && end > row->starts[i + 1])
                i++;
    }
    row->starts[kept_count] = row->starts[row->count];
    row->count = kept_count;
}

/*
 * Replaces the no-break spaces that pad a table copied from a web page. A no-break space between
 * digits is a thousands separator, and is kept.
 */
static void replace_no_break_padding(char *line)
{
    for (char *byte = line; (byte = strchr(byte, NO_BREAK_SPACE[0])) != nullptr; byte++)
        if (byte[1] == NO_BREAK_SPACE[1] &&
            !(byte > line && is_digit(byte[-1]) && is_digit(byte[2])))
            byte[0] = byte[1] = ' ';
}

bool read_next_row(Reader *reader, InputTable *table, bool may_have_ranges)
{
    char *line = read_line(reader);
    const uint64_t line_number = reader->line_number;
    Fields *row = &table->row;

    if (line == nullptr)
        return false;
    if (table->separator == '|') {
        replace_all_occurrences(line, BOX_DRAWING_BAR, "|  ");
        replace_no_break_padding(line);
        /* Skip psql's outer border. */
        line += line[0] == '+' || (line[0] == '|' && line[1] == ' ');
    }
    split_fields(line, table->separator, row);
    if (UNLIKELY(row->has_open_quote) && has_prefix(row->starts[row->count - 1], "\"")) {
        if ((line = join_quoted_lines(reader, line)) == nullptr)
            return REJECT_FILE(reader, line_number, "a quoted field is never closed");
        split_fields(line, table->separator, row);
    }
    table->line = line;
    memcpy(table->line_copy, line, (size_t)(row->starts[row->count] - line));
    if (table->separator != '|') {
        if (may_have_ranges)
            join_ranges(row);
    } else if (line[0] == '-' && is_separator_line(line)) {
        split_fields(line, '+', &table->border);
    } else if (line_number == 1) {
        table->border.count = 0; /* Reset the border that a preview has set. */
    } else if (table->border.count > 1 && row->count > table->border.count) {
        align_with_border(row, &table->border);
    }
    return true;
}

size_t count_used_fields(InputTable *table)
{
    size_t count = table->row.count;

    while (count > 0 && get_field(table, count - 1)[0] == '\0')
        count--;
    return count;
}

bool parse_range(const char *field, Range *range)
{
    /* "[7]" is more likely a process ID or an array than a range. */
    const bool has_two_bounds = strpbrk(field, ",;-") != nullptr;

    return consume_range(&field, range) && *field == '\0' && has_two_bounds;
}
