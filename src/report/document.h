/*
 * The format-independent content of a report. A mode builds one Document, and the text, TAP and
 * HTML renderers each lay it out.
 */
#ifndef REPORT_DOCUMENT_H
#define REPORT_DOCUMENT_H

#include "report/chart.h"
#include "report/findings.h"

typedef enum : uint8_t {
    BLOCK_GAP, /* An empty line in the text format. */
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_LINE, /* A line that scripts parse, and that is never wrapped. */
    BLOCK_CODE,
    BLOCK_TABLE,
    BLOCK_CHART, /* A chart. Only HTML renders charts, so other blocks must not refer to one. */
    BLOCK_FINDING,
    BLOCK_VERDICT,
} BlockKind;

/* Values of Column.width that size a right- or left-aligned column to its widest cell. */
constexpr int FIT_RIGHT = 0;
constexpr int FIT_LEFT = -1;

typedef struct {
    Label heading;
    /*
     * The width in characters, or FIT_RIGHT or FIT_LEFT. A negative width aligns left, as in
     * printf.
     */
    int width;
    /* The maximum width of the bar that shows TableCell.fraction, or 0 for no bar. */
    int bar_width;
} Column;

typedef enum : uint8_t {
    CELL_PLAIN,
    CELL_STATUS, /* A status: pass, warn, fail or skip. */
    CELL_NOTE,   /* Wrapped text that spans the remaining columns of its row. */
} CellKind;

typedef struct {
    CellKind kind;
    size_t column; /* The cell's index in Table.columns. */
    char *text;
    double fraction; /* The bar's relative length, from 0 to 1. */
} TableCell;

typedef struct {
    LIST_OF(Column) columns;
    LIST_OF(TableCell) cells;
    int indent;
    /* The row limit in the text format without --verbose, or 0 for no limit. */
    size_t brief_row_count;
    /*
     * Whether the table lists every check. TAP omits such a table, which duplicates the test
     * points.
     */
    bool lists_all_checks;
} Table;

/* The section of the HTML page that holds a block. Text keeps the order of insertion. */
typedef enum : uint8_t {
    POSITION_BODY,
    POSITION_ANSWER,   /* The first section, and the only one that --quiet keeps. */
    POSITION_APPENDIX, /* The last section, which is collapsed. */
} BlockPosition;

typedef struct {
    BlockKind kind;
    BlockPosition position;
    bool is_detail; /* Whether the text format shows the block only with --verbose. */
    Label subject;  /* The prefix of a paragraph or finding, such as "Host"; may be empty. */
    char *text;
    /* If not empty, brief_text replaces text in the text format without --verbose. */
    Label brief_text;
    Table table;       /* The content of a BLOCK_TABLE. */
    Chart chart;       /* The content of a BLOCK_CHART. */
    Severity severity; /* The severity of a BLOCK_FINDING. */
    char *advice;      /* The recommendation of a BLOCK_FINDING. */
} Block;

/* A list of blocks. Initialize it to zero, and release it with doc_free. */
typedef struct {
    Block *items;
    size_t count;
    bool is_adding_details; /* The value of Block.is_detail for each new block. */
    BlockPosition position; /* The value of Block.position for each new block. */
} Document;

void doc_add_gap(Document *doc);
PRINTF_LIKE(2) void doc_add_heading(Document *doc, const char *format, ...);
/* Adds nothing if the formatted text is empty. */
PRINTF_LIKE(2) void doc_add_paragraph(Document *doc, const char *format, ...);
/* Adds a paragraph that begins with "subject: ". subject may be NULL or empty. */
PRINTF_LIKE(3) void doc_add_topic(Document *doc, const char *subject, const char *format, ...);
PRINTF_LIKE(2) void doc_add_line(Document *doc, const char *format, ...);
void doc_add_code(Document *doc, const char *code);
/* Returns an empty chart, which is valid until the next block is added. */
Chart *doc_add_chart(Document *doc, ChartKind kind, const char *title);
void doc_add_finding(Document *doc, Severity severity, Label subject, const char *message,
                     const char *advice);
void doc_add_verdict(Document *doc, const char *verdict);

/* Returns an empty table, which is valid until the next block is added. */
Table *doc_add_table(Document *doc, const Column *columns, size_t column_count);
#define DOC_ADD_TABLE(doc, ...) \
    doc_add_table(doc, (const Column[]){__VA_ARGS__}, ARRAY_LENGTH(((const Column[]){__VA_ARGS__})))
/* Returns false if every heading is empty; the table then has no header row. */
bool table_has_headings(const Table *table);
void table_add_column(Table *table, const char *heading, int width);
/* Appends a cell in row-major order, and returns it. It is valid until the next cell is added. */
PRINTF_LIKE(2) TableCell *table_add_cell(Table *table, const char *format, ...);
/* Appends a CELL_NOTE, which ends the row. */
PRINTF_LIKE(2) void table_add_note(Table *table, const char *format, ...);
void table_add_cells(Table *table, const char *const *texts, size_t count);
#define TABLE_ADD_CELLS(table, ...)                       \
    table_add_cells(table, (const char *[]){__VA_ARGS__}, \
                    ARRAY_LENGTH(((const char *[]){__VA_ARGS__})))

/* Moves the paragraphs without a subject that open the document to POSITION_ANSWER. */
void doc_mark_leading_paragraphs_as_answer(Document *doc);
/* Implements --quiet: removes all blocks except POSITION_ANSWER blocks, warnings and failures. */
void doc_apply_quiet_filter(Document *doc);
void doc_free(Document *doc);

#endif
