/*
 * SVG drawing primitives. Horizontal coordinates are percentages and vertical coordinates are
 * pixels, so a chart scales to any width while its font size stays constant.
 */
#ifndef REPORT_SVG_H
#define REPORT_SVG_H

#include "util/text.h"

/* The height of the title. The HTML page crops it, and shows a figcaption instead. */
constexpr int SVG_TITLE_PX = 28;

/* A horizontal time axis. */
typedef struct {
    double left; /* The left end of the axis, in percent of the chart width. */
    double right;
    double low_ns;
    double high_ns;
    /* The tick interval, or 0 for a logarithmic axis, which has one tick per decade. */
    double step_ns;
    bool shows_zero;     /* Whether a logarithmic axis reserves a position for 0 at the left. */
    bool shows_infinity; /* Whether the axis reserves a position for INFINITY at the right. */
} Axis;

/* An incomplete svg element. The start tag is written last, because it needs the height. */
typedef struct {
    const char *title;
    Text body;
    double y; /* The vertical position of the next element. */
} Svg;

/* Escapes content for an SVG or HTML element or double-quoted attribute. */
void append_escaped_markup(Text *text, const char *content);

Axis create_linear_axis(double left, double right, double highest_ns);
Axis create_log_axis(double left, double right, double lowest_ns, double highest_ns);
/* Returns the smallest of 1, 2 or 5 times a power of ten that is at least range / step_count. */
double compute_tick_step(double range, int step_count);
/* Returns the horizontal coordinate of ns, clamped to the axis. */
double compute_axis_position(const Axis *axis, double ns);

Svg svg_create(const char *title);
void svg_add_line(Svg *svg, const char *class, double x1, double y1, double x2, double y2);
void svg_add_rectangle(Svg *svg, const char *class, double x1, double y1, double x2, double y2);
void svg_add_text(Svg *svg, const char *class, double x, double y, const char *content);
/* Adds wrapped text at svg->y, and advances svg->y. */
void svg_add_caption(Svg *svg, const char *class, const char *content);
/* Adds the axis at svg->y, and advances svg->y. A narrow viewport hides some tick labels. */
void svg_add_axis(Svg *svg, const Axis *axis, double grid_top, bool is_half_width);
void append_and_free_svg(Text *text, Svg *svg);

#endif
