#include "report/svg.h"

#include "util/units.h"

#include <stdlib.h>
#include <string.h>

constexpr double MARGIN = 2.0;
/* The space reserved for 0 or INFINITY on a logarithmic axis, in percent of the width. */
constexpr double UNBOUNDED_BIN_WIDTH = 9.0;
/* The limits of an axis, for arbitrary values in a saved report. */
constexpr double MIN_AXIS_NS = 1e-3;
constexpr double MAX_AXIS_NS = 1e13;

constexpr int WIDTH_PX = 640;
constexpr int LINE_PX = 17;
constexpr int AXIS_PX = 26;
constexpr int TICK_PX = 4;
constexpr int MAX_WIDE_LABELS = 10;
/*
 * MAX_NARROW_LABELS and CAPTION_COLUMNS apply to a narrow viewport: a phone, or half of the page
 * width.
 */
constexpr int MAX_NARROW_LABELS = 5;
constexpr int CAPTION_COLUMNS = 44;

static const char style[] =
    "<style>.chart{--background:#fff;--foreground:#1c2128;--dim:#57606a;--border:#d8dde3;--fill:#"
    "4f8fd0;"
    "--pale:#dfe9f5;--edge:#b3500e;font:13px system-ui,sans-serif;fill:var(--foreground)}\n"
    "@media(prefers-color-scheme:dark){.chart{--background:#14181d;--foreground:#e4e9ee;--dim:#"
    "9da8b3;"
    "--border:#333b45;--fill:#3f7fc0;--pale:#1f2e3f;--edge:#f0a35c}}\n"
    ".chart .background{fill:var(--background)}.chart .strong{font-weight:600}"
    ".chart .dim{fill:var(--dim);font-size:12px}\n"
    ".chart .middle{text-anchor:middle}.chart .end{text-anchor:end}"
    ".chart "
    "text{paint-order:stroke;stroke:var(--background);stroke-width:4px;stroke-linejoin:round}\n"
    ".chart .grid{stroke:var(--border)}.chart .axis{stroke:var(--dim)}"
    ".chart .range{stroke:var(--foreground);stroke-width:1.5}.chart .edge{stroke:var(--edge)}\n"
    ".chart .faint{opacity:.3}"
    ".chart .solid{fill:var(--fill);stroke:var(--fill)}"
    ".chart .hollow{fill:var(--pale);stroke:var(--fill)}"
    ".chart .bin{fill:var(--fill);stroke:var(--background);stroke-width:.5}\n"
    "@media(max-width:600px){.chart .wide{display:none}}</style>\n";

void append_escaped_markup(Text *text, const char *content)
{
    for (const char *end = content + strlen(content); content < end;) {
        const size_t length = get_printable_character_size(content, (size_t)(end - content));
        const char *entity = *content == '&'   ? "&amp;"
                             : *content == '<' ? "&lt;"
                             : *content == '>' ? "&gt;"
                             : *content == '"' ? "&quot;"
                                               : nullptr;

        if (entity != nullptr)
            text_append(text, "%s", entity);
        else if (length == 0)
            text_append(text, *content == '\n' ? "\n" : "?");
        else
            text_append(text, "%.*s", (int)length, content);
        content += MAX_OF(length, 1U);
    }
}

double compute_tick_step(double range, int step_count)
{
    const double power = pow(10, floor(log10(range / step_count)));
    const double min_factor = range / step_count / power;

    return power * (min_factor <= 1 ? 1 : min_factor <= 2 ? 2 : min_factor <= 5 ? 5 : 10);
}

static double clamp_to_axis_limits(double ns)
{
    return fmin(fmax(ns, MIN_AXIS_NS), MAX_AXIS_NS);
}

Axis create_linear_axis(double left, double right, double highest_ns)
{
    const double step = compute_tick_step(clamp_to_axis_limits(highest_ns), MAX_NARROW_LABELS);

    return (Axis){left, right, 0, step * ceil(clamp_to_axis_limits(highest_ns) / step), step};
}

Axis create_log_axis(double left, double right, double lowest_ns, double highest_ns)
{
    const double low = pow(10, floor(log10(clamp_to_axis_limits(fmin(lowest_ns, highest_ns)))));

    return (Axis){left, right, low,
                  fmax(pow(10, ceil(log10(clamp_to_axis_limits(highest_ns)))), 10 * low)};
}

double compute_axis_position(const Axis *axis, double ns)
{
    const double left = axis->left + (axis->shows_zero ? UNBOUNDED_BIN_WIDTH : 0);
    const double right = axis->right - (axis->shows_infinity ? UNBOUNDED_BIN_WIDTH : 0);

    if (!(ns > 0) || isinf(ns))
        return ns > 0 ? axis->right : axis->left;
    const double fraction = axis->step_ns > 0
                                ? ns / axis->high_ns
                                : log(ns / axis->low_ns) / log(axis->high_ns / axis->low_ns);
    return left + (right - left) * fmin(fmax(fraction, 0), 1);
}

Svg svg_create(const char *title)
{
    Svg svg = {.title = title, .y = SVG_TITLE_PX};

    svg_add_text(&svg, "strong", MARGIN, LINE_PX + TICK_PX, title);
    return svg;
}

void svg_add_line(Svg *svg, const char *class, double x1, double y1, double x2, double y2)
{
    text_append(&svg->body,
                "<line class=\"%s\" x1=\"%.2f%%\" y1=\"%.1f\" x2=\"%.2f%%\" y2=\"%.1f\"/>\n", class,
                x1, y1, x2, y2);
}

void svg_add_rectangle(Svg *svg, const char *class, double x1, double y1, double x2, double y2)
{
    text_append(&svg->body,
                "<rect class=\"%s\" x=\"%.2f%%\" y=\"%.1f\" width=\"%.2f%%\" height=\"%.1f\"/>\n",
                class, x1, y1, fmax(x2 - x1, 0), y2 - y1);
}

void svg_add_text(Svg *svg, const char *class, double x, double y, const char *content)
{
    text_append(&svg->body, "<text class=\"%s\" x=\"%.2f%%\" y=\"%.1f\">", class, x, y);
    append_escaped_markup(&svg->body, content);
    text_append(&svg->body, "</text>\n");
}

/* SVG has no automatic line wrapping, so each line is a separate text element. */
void svg_add_caption(Svg *svg, const char *class, const char *content)
{
    Text lines = {};

    text_append_wrapped_to(&lines, 0, content, CAPTION_COLUMNS);
    for (char *line = lines.data, *end; (end = strchr(line, '\n')) != nullptr; line = end + 1) {
        *end = '\0';
        svg->y += LINE_PX;
        svg_add_text(svg, class, MARGIN, svg->y - TICK_PX, line);
    }
    free(lines.data);
}

void svg_add_axis(Svg *svg, const Axis *axis, double grid_top, bool is_half_width)
{
    const bool is_log = axis->step_ns == 0;
    const int step_count =
        (int)lround(is_log ? log10(axis->high_ns / axis->low_ns) : axis->high_ns / axis->step_ns);
    const int narrow_stride = (step_count + MAX_NARROW_LABELS - 1) / MAX_NARROW_LABELS;
    const int stride = is_half_width || step_count > MAX_WIDE_LABELS ? narrow_stride : 1;
    const double label_y = svg->y + LINE_PX;

    for (int i = 0; i <= step_count; i++) {
        const double ns = is_log ? axis->low_ns * pow(10, i) : i * axis->step_ns;
        const double x = compute_axis_position(axis, ns);
        /* Indexing by decade puts the labels of a stride of 3 on 1 ns, 1 us, 1 ms and 1 s. */
        const long tick_index = is_log ? lround(log10(ns)) : i;

        svg_add_line(svg, "grid", x, grid_top, x, svg->y);
        svg_add_line(svg, "axis", x, svg->y, x, svg->y + TICK_PX);
        if (tick_index % stride == 0)
            svg_add_text(svg, tick_index % narrow_stride == 0 ? "dim middle" : "dim middle wide", x,
                         label_y, format_edge(ns).text);
    }
    if (axis->shows_zero)
        svg_add_text(svg, "dim middle", axis->left, label_y, "0");
    if (axis->shows_infinity)
        svg_add_text(svg, "dim", axis->right, label_y, "\xE2\x88\x9E");
    svg_add_line(svg, "axis", axis->left, svg->y, axis->right, svg->y);
    svg->y += AXIS_PX;
}

void append_and_free_svg(Text *text, Svg *svg)
{
    text_append(
        text,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"chart\" role=\"img\" width=\"%d\" "
        "height=\"%.0f\">\n<title>",
        WIDTH_PX, svg->y + TICK_PX);
    append_escaped_markup(text, svg->title);
    text_append(text, "</title>\n%s<rect class=\"background\" width=\"100%%\" height=\"100%%\"/>\n",
                style);
    text_append_and_free(text, &svg->body);
    text_append(text, "</svg>\n");
}
