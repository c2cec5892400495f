#include "report/document.h"

#include <assert.h>
#include <stdlib.h>

/* Assigns to destination an allocated string of the enclosing function's variadic arguments. */
#define FORMAT_ARGUMENTS(destination, format)               \
    do {                                                    \
        Text formatted = {};                                \
        va_list arguments;                                  \
        va_start(arguments, format);                        \
        text_append_va_list(&formatted, format, arguments); \
        va_end(arguments);                                  \
        (destination) = formatted.data;                     \
    } while (0)

PRINTF_LIKE(1) static char *format_string(const char *format, ...)
{
    char *string;

    FORMAT_ARGUMENTS(string, format);
    return string;
}

/* Takes ownership of text, which may be NULL. */
static Block *add_block(Document *doc, BlockKind kind, char *text)
{
    Block *block = LIST_APPEND(doc);

    block->kind = kind;
    block->position = doc->position;
    block->is_detail = doc->is_adding_details;
    block->text = text;
    return block;
}

void doc_add_gap(Document *doc)
{
    add_block(doc, BLOCK_GAP, nullptr);
}

void doc_add_heading(Document *doc, const char *format, ...)
{
    FORMAT_ARGUMENTS(add_block(doc, BLOCK_HEADING, nullptr)->text, format);
}

void doc_add_paragraph(Document *doc, const char *format, ...)
{
    char *text;

    FORMAT_ARGUMENTS(text, format);
    if (text[0] != '\0')
        add_block(doc, BLOCK_PARAGRAPH, text);
    else
        free(text);
}

void doc_add_topic(Document *doc, const char *subject, const char *format, ...)
{
    char *text;

    FORMAT_ARGUMENTS(text, format);
    add_block(doc, BLOCK_PARAGRAPH, text)->subject =
        format_label("%s", subject != nullptr ? subject : "");
}

void doc_add_line(Document *doc, const char *format, ...)
{
    FORMAT_ARGUMENTS(add_block(doc, BLOCK_LINE, nullptr)->text, format);
}

void doc_add_code(Document *doc, const char *code)
{
    add_block(doc, BLOCK_CODE, format_string("%s", code));
}

Chart *doc_add_chart(Document *doc, ChartKind kind, const char *title)
{
    Block *block = add_block(doc, BLOCK_CHART, format_string("%s", title));

    block->chart.kind = kind;
    return &block->chart;
}

void doc_add_finding(Document *doc, Severity severity, Label subject, const char *message,
                     const char *advice)
{
    Block *block = add_block(doc, BLOCK_FINDING, format_string("%s", message));

    block->severity = severity;
    block->subject = subject;
    block->advice = format_string("%s", advice);
}

void doc_add_verdict(Document *doc, const char *verdict)
{
    add_block(doc, BLOCK_VERDICT, format_string("%s", verdict));
}

Table *doc_add_table(Document *doc, const Column *columns, size_t column_count)
{
    Table *table = &add_block(doc, BLOCK_TABLE, nullptr)->table;

    for (size_t i = 0; i < column_count; i++)
        *LIST_APPEND(&table->columns) = columns[i];
    return table;
}

bool table_has_headings(const Table *table)
{
    FOR_EACH (column, &table->columns)
        if (column->heading.text[0] != '\0')
            return true;
    return false;
}

void table_add_column(Table *table, const char *heading, int width)
{
    *LIST_APPEND(&table->columns) = (Column){format_label("%s", heading), width};
}

static TableCell *add_cell(Table *table, CellKind kind)
{
    assert(table->columns.count > 0);
    TableCell *cell = LIST_APPEND(&table->cells);

    cell->kind = kind;
    if (table->cells.count > 1 && cell[-1].kind != CELL_NOTE)
        cell->column = (cell[-1].column + 1) % table->columns.count;
    return cell;
}

TableCell *table_add_cell(Table *table, const char *format, ...)
{
    TableCell *cell = add_cell(table, CELL_PLAIN);

    FORMAT_ARGUMENTS(cell->text, format);
    return cell;
}

void table_add_note(Table *table, const char *format, ...)
{
    FORMAT_ARGUMENTS(add_cell(table, CELL_NOTE)->text, format);
}

void table_add_cells(Table *table, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add_cell(table, "%s", texts[i]);
}

static void free_block(Block *block)
{
    FOR_EACH (cell, &block->table.cells)
        free(cell->text);
    free(block->table.cells.items);
    free(block->table.columns.items);
    FOR_EACH (series, &block->chart.series) {
        free(series->bins.items);
        free(series->edges_ns.items);
    }
    free(block->chart.series.items);
    free(block->chart.bars.items);
    free(block->text);
    free(block->advice);
}

void doc_mark_leading_paragraphs_as_answer(Document *doc)
{
    FOR_EACH (block, doc) {
        if ((block->kind != BLOCK_PARAGRAPH && block->kind != BLOCK_GAP) ||
            block->subject.text[0] != '\0')
            return;
        if (block->position == POSITION_BODY)
            block->position = POSITION_ANSWER;
    }
}

static bool is_kept_when_quiet(const Block *block)
{
    if (block->kind == BLOCK_FINDING)
        return block->severity > SEVERITY_NOTE;
    return block->kind == BLOCK_VERDICT ||
           (block->position == POSITION_ANSWER && !block->is_detail && block->kind != BLOCK_GAP);
}

void doc_apply_quiet_filter(Document *doc)
{
    size_t kept_count = 0;

    for (size_t i = 0; i < doc->count; i++) {
        Block *block = &doc->items[i];
        const bool is_separator = block->kind == BLOCK_GAP && kept_count > 0 &&
                                  i + 1 < doc->count && is_kept_when_quiet(block + 1);

        if (is_separator || is_kept_when_quiet(block))
            doc->items[kept_count++] = *block;
        else
            free_block(block);
    }
    doc->count = kept_count;
}

void doc_free(Document *doc)
{
    FOR_EACH (block, doc)
        free_block(block);
    free(doc->items);
}
