/* Renders a document as one self-contained HTML page, which is also well-formed XML. */
#include "build_info.h"
#include "report/render.h"
#include "report/svg.h"

#include <string.h>

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\"/>\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n<style>\n"
    ":root{color-scheme:light "
    "dark;--background:#fff;--foreground:#1c2128;--dim:#57606a;--border:#d8dde3;"
    "--panel:#f4f6f8;--pass:#17692f;--warn:#8a5a00;--fail:#bb1f2a}\n"
    "@media(prefers-color-scheme:dark){:root{--background:#14181d;--foreground:#e4e9ee;--dim:#"
    "9da8b3;"
    "--border:#333b45;--panel:#1d232a;--pass:#62cc7f;--warn:#e5b447;--fail:#ff8a85}}\n"
    "body{margin:0 "
    "auto;max-width:48rem;padding:1rem;background:var(--background);color:var(--foreground);"
    "font:16px/1.5 system-ui,sans-serif;overflow-wrap:break-word;-webkit-text-size-adjust:100%}\n"
    "h1{font-size:min(1.5rem,5vw);margin:.5rem 0}h2,summary{font-size:1.15rem;font-weight:600;"
    "margin:2rem 0 .5rem}p{margin:.6rem 0}.line{margin:.2rem 0}\n"
    "#answer{padding-bottom:.6rem;border-bottom:1px solid var(--border);margin-bottom:1rem}\n"
    ".verdict{font-size:1.25rem}.pass{--status:var(--pass)}.warn{--status:var(--warn)}"
    ".fail{--status:var(--fail)}\n"
    ".status{color:var(--status,var(--dim));font-weight:600}"
    ".status.fail,.status.warn{border:2px solid;border-radius:4px;padding:0 .3em}"
    ".status.warn{border-style:dashed}\n"
    ".finding{border-left:4px solid var(--status,var(--dim));background:var(--panel);"
    "padding:.1rem .8rem;margin:.8rem 0}\n"
    ".scroll,pre{overflow-x:auto;margin:1rem 0}"
    /* A shadow on the right indicates overflow. The background covers it when fully scrolled. */
    ".scroll{background:linear-gradient(var(--background),var(--background)) right/1rem 100% "
    "no-repeat local,"
    "linear-gradient(to left,#8888,#8880) right/1rem 100% no-repeat}\n"
    "pre{background:var(--panel);padding:.8rem;font-size:.8rem}\n"
    "table{border-collapse:collapse;font-size:.875rem;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.25rem 1rem .25rem 0;border-bottom:1px solid var(--border);text-align:right;"
    "vertical-align:baseline}td{white-space:nowrap}"
    "th{color:var(--dim);font-weight:600;vertical-align:bottom}\n"
    ".left,.wrap{text-align:left}td.wrap{white-space:normal;min-width:9rem}"
    "meter{filter:grayscale(1);width:4rem;margin-left:.5rem}\n"
    "figure{margin:1.5rem 0}figcaption{font-weight:600;margin-bottom:.3rem}\n"
    ".pairs{display:grid;grid-template-columns:1fr 1fr}"
    "footer{margin-top:2rem;color:var(--dim);font-size:.8rem}\n"
    "@media(max-width:700px){.pairs{grid-template-columns:1fr}table{font-size:.8rem}"
    "th,td{padding-right:.6rem}td:first-child{white-space:normal}meter{display:none}}\n";

/* start_tag is the tag name followed by any attributes. content is escaped. */
static void append_element(Text *text, const char *start_tag, const char *content)
{
    text_append(text, "<%s>", start_tag);
    append_escaped_markup(text, content);
    text_append(text, "</%.*s>", (int)strcspn(start_tag, " "), start_tag);
}

static void append_status(Text *text, const char *status)
{
    const bool has_style =
        strcmp(status, "pass") == 0 || strcmp(status, "warn") == 0 || strcmp(status, "fail") == 0;

    append_element(
        text, format_label("span class=\"status %s\"", has_style ? status : "plain").text, status);
}

static void append_cell(Text *text, const Table *table, const TableCell *cell)
{
    const Column *column = &table->columns.items[cell->column];
    const size_t remaining_column_count = table->columns.count - cell->column;

    text_append(text, "%s", cell->column == 0 ? "<tr>" : "");
    if (cell->kind == CELL_NOTE)
        text_append(text, "<td class=\"wrap\" colspan=\"%zu\">", remaining_column_count);
    else
        text_append(text, "<td%s>", column->width < 0 ? " class=\"left\"" : "");
    if (cell->kind == CELL_STATUS)
        append_status(text, cell->text);
    else
        append_escaped_markup(text, cell->text);
    if (column->bar_width > 0 && cell->kind == CELL_PLAIN)
        text_append(text, "<meter value=\"%.3f\"></meter>", fmin(fmax(cell->fraction, 0), 1));
    const bool ends_row = cell->kind == CELL_NOTE || remaining_column_count == 1 ||
                          cell + 1 == table->cells.items + table->cells.count;
    text_append(text, "</td>%s", ends_row ? "</tr>\n" : "");
}

static void append_table(Text *text, const Table *table)
{
    text_append(text, "<div class=\"scroll\"><table>\n");
    if (table_has_headings(table)) {
        text_append(text, "<thead><tr>");
        FOR_EACH (column, &table->columns)
            append_element(text, column->width < 0 ? "th class=\"left\"" : "th",
                           column->heading.text);
        text_append(text, "</tr></thead>\n");
    }
    text_append(text, "<tbody>\n");
    FOR_EACH (cell, &table->cells)
        append_cell(text, table, cell);
    text_append(text, "</tbody></table></div>");
}

/* Appends the subject, the text and the end tag. The caller has appended the start tag. */
static void append_paragraph_content(Text *text, const Block *block)
{
    if (block->subject.text[0] != '\0') {
        append_element(text, "strong", block->subject.text);
        text_append(text, ": ");
    }
    append_escaped_markup(text, block->text);
    text_append(text, "</p>");
}

static void append_finding(Text *text, const Block *block)
{
    text_append(text, "<div class=\"finding %s\"><p>", severity_names[block->severity]);
    append_status(text, severity_names[block->severity]);
    text_append(text, " ");
    append_paragraph_content(text, block);
    append_element(text, "p", block->advice);
    text_append(text, "</div>");
}

/* Removes a trailing colon, which marks a heading only in the text format. */
static void append_heading(Text *text, const char *content)
{
    const size_t length = strlen(content);

    append_element(
        text, "h2",
        format_message("%.*s", (int)length - (length > 0 && content[length - 1] == ':'), content)
            .text);
}

static void append_block(Text *text, const Block *block)
{
    switch (block->kind) {
    case BLOCK_GAP:
    case BLOCK_VERDICT:
        return;
    case BLOCK_HEADING:
        append_heading(text, block->text);
        break;
    case BLOCK_PARAGRAPH:
        text_append(text, "<p>");
        append_paragraph_content(text, block);
        break;
    case BLOCK_LINE:
        append_element(text, "p class=\"line\"", block->text);
        break;
    case BLOCK_CODE:
        append_element(text, "pre", block->text);
        break;
    case BLOCK_TABLE:
        if (block->table.cells.count > 0)
            append_table(text, &block->table);
        break;
    case BLOCK_CHART:
        if (block->chart.bars.count + block->chart.series.count == 0)
            return;
        text_append(text, "<figure>");
        append_element(text, "figcaption", block->text);
        render_chart(text, &block->chart, block->text);
        text_append(text, "</figure>");
        break;
    case BLOCK_FINDING:
        append_finding(text, block);
        break;
    }
    text_append(text, "\n");
}

/* Appends the answer, the findings, the body and the appendix, in that order. */
static void append_sections(Text *text, const Document *doc)
{
    Text sections[POSITION_APPENDIX + 1] = {};
    Text findings = {};

    FOR_EACH (block, doc) {
        if (block->kind == BLOCK_FINDING)
            append_block(&findings, block);
        else if (block->kind == BLOCK_CHART && block->position == POSITION_APPENDIX)
            append_block(&sections[POSITION_BODY], block);
        else
            append_block(&sections[block->position], block);
    }
    text_append_and_free(text, &sections[POSITION_ANSWER]);
    text_append_and_free(text, &findings);
    text_append(text, "</section>\n");
    text_append_and_free(text, &sections[POSITION_BODY]);
    if (sections[POSITION_APPENDIX].length > 0) {
        text_append(text, "<details><summary>Full tables</summary>\n");
        text_append_and_free(text, &sections[POSITION_APPENDIX]);
        text_append(text, "</details>\n");
    }
}

void render_html(Text *text, const Document *doc, const Report *report)
{
    const char *option = report->mode_option;
    const Label title =
        option != nullptr ? format_label(PROGRAM_NAME " --%s", option) : (Label){PROGRAM_NAME};
    /* A run that opened no clock has a verdict only if doc contains a BLOCK_VERDICT. */
    const char *verdict =
        report->clock_results != nullptr ? get_verdict_name(&report->findings) : nullptr;

    FOR_EACH (block, doc)
        if (block->kind == BLOCK_VERDICT)
            verdict = block->text;
    text_append(text, "%sfigure svg{display:block;width:100%%;margin-top:-%dpx;", page_head,
                SVG_TITLE_PX);
    text_append(text, "clip-path:inset(%dpx 0 0)}\n</style>\n", SVG_TITLE_PX);
    append_element(text, "title", title.text);
    text_append(text, "\n</head>\n<body>\n<main>\n<section id=\"answer\">\n");
    append_element(text, "h1", title.text);
    if (verdict != nullptr) {
        text_append(text, "\n<p class=\"verdict\">Verdict: ");
        append_status(text, verdict);
        text_append(text, "</p>\n");
    }
    append_sections(text, doc);
    text_append(text,
                "</main>\n<footer>" PROGRAM_NAME " " BUILD_VERSION "</footer>\n</body>\n</html>\n");
}
