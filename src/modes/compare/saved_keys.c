/* Formats arbitrary keys of a saved report, so that the keys of every release are displayed. */
#include "modes/compare/saved_json.h"
#include "modes/compare/saved_report.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

/* Values nested deeper than MAX_NESTING_DEPTH are elided. A report has a maximum depth of 5. */
constexpr int MAX_NESTING_DEPTH = 8;

static bool has_suffix(const char *key, const char *suffix)
{
    return strlen(key) >= strlen(suffix) && strcmp(key + strlen(key) - strlen(suffix), suffix) == 0;
}

bool is_time_key(const char *key)
{
    return strcmp(key, "ns") == 0 || has_suffix(key, "_ns");
}

Message format_saved_value(const char *key, const json_t *value)
{
    const double number = convert_to_number(value);

    if (json_is_string(value))
        return convert_to_text(value, MAX_PARAGRAPH_COLUMNS);
    if (!json_is_number(value))
        return format_message("%s", json_is_true(value)    ? "yes"
                                    : json_is_false(value) ? "no"
                                                           : "-");
    if (is_time_key(key))
        return format_message("%s", format_time(number).text);
    if (has_suffix(key, "share") || has_suffix(key, "_error"))
        return format_message("%s", format_percent(number).text);
    return format_message(number == floor(number) || fabs(number) >= 1000 ? "%.12g" : "%.3g",
                          fabs(number) >= 1000 ? round(number) : number);
}

/* Appends value on one line, such as "name system, cost_ci_ns [25.5 ns, 25.7 ns]". */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING_DEPTH bounds the recursion. */
static void append_value(Text *text, const char *key, json_t *value, int depth)
{
    const char *separator = "";
    const char *member_key;
    json_t *member;

    if (!json_is_array(value) && !json_is_object(value)) {
        text_append(text, "%s", format_saved_value(key, value).text);
        return;
    }
    if (depth == MAX_NESTING_DEPTH) {
        text_append(text, "[...]");
        return;
    }
    text_append(text, "%s", depth > 0 ? "[" : "");
    FOR_EACH_ROW (item, value) {
        text_append(text, "%s", item_index > 0 ? ", " : "");
        append_value(text, key, item, depth + 1);
    }
    json_object_foreach (value, member_key, member) {
        /* Code and assembly values are multiline, so saved_document.c adds them as code blocks. */
        if (json_is_null(member) || has_suffix(member_key, "code") ||
            strcmp(member_key, "assembly") == 0)
            continue;
        text_append(text, "%s%s ", separator, sanitize_string(member_key, MAX_NAME_COLUMNS).text);
        append_value(text, member_key, member, depth + 1);
        separator = ", ";
    }
    text_append(text, "%s", depth > 0 ? "]" : "");
}

static void add_key_row(Table *table, const char *key, json_t *value)
{
    Text text = {};

    append_value(&text, key, value, 0);
    table_add_cell(table, "%s", sanitize_string(key, MAX_NAME_COLUMNS).text);
    table_add_note(table, "%s", text.data);
    free(text.data);
}

void doc_add_saved_keys(Document *doc, json_t *root)
{
    const char *key;
    json_t *value;

    doc_add_heading(doc, "All other keys of the report");
    Table *table = DOC_ADD_TABLE(doc, {{""}, FIT_LEFT}, {{""}});

    json_object_foreach (root, key, value) {
        if (json_is_null(value) || strcmp(key, "verdict") == 0 || strcmp(key, "findings") == 0 ||
            strcmp(key, "conclusions") == 0)
            continue;
        FOR_EACH_ROW (row, value)
            add_key_row(table, key, row);
        if (!json_is_array(value))
            add_key_row(table, key, value);
    }
}
