/* Parses and validates the command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "histogram/layout_advice.h"
#include "latency_file/latency_file.h"
#include "report/report.h"
#include "util/memory.h"

constexpr size_t MIN_FILE_BYTES = 1 << 20; /* The minimum value of --file-size. */

typedef enum : uint8_t {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_TAP,
    FORMAT_HTML,
    FORMAT_PROMETHEUS
} OutputFormat;

typedef struct {
    bool shows_help;
    bool shows_version;
    size_t mode_index; /* The index of the selected mode in the modes argument of parse_options. */
    const char *mode_option; /* The option that selected the mode, or NULL for the default mode. */
    OutputFormat format;
    bool is_verbose;
    bool is_quiet;
    bool fails_on_warning;
    const char *label; /* The value of --label, or NULL. */
    int cpu;           /* The value of --cpu, or -1. */
    ClockSelection clock_selection;
    double cutoff_percent;
    double max_cost_ns;       /* The value of --max-cost, or NAN. */
    double max_resolution_ns; /* The value of --max-resolution, or NAN. */
    SampleRequest samples;    /* samples.path_count is 0 without --samples. */
    LIST_OF(const char *) candidates;
    LIST_OF(const char *) compilers; /* The compiler commands, each with its flags. */
    LayoutRequest layout_request;
    /* The largest relative difference that --compare treats as not significant. */
    double threshold_fraction;
    double rate; /* The event rate, in events per second. */
    const char *io_directory;
    double file_bytes;
    char **files; /* The command-line operands. */
    size_t file_count;
} Options;

/* The part of a mode that the option parser needs. */
typedef struct {
    /* The mode's name, which is also its option name except for the default mode. */
    const char *name;
    /*
     * The NULL-terminated names of the options that the mode accepts besides the general options.
     */
    const char *const *options;
    /*
     * Sets the mode's defaults and validates the operands. If prepare is NULL, operands are
     * rejected.
     */
    bool (*prepare)(Options *options, Message *error);
    bool has_metrics; /* Whether the mode accepts --format=prometheus. */
} ModeSyntax;

/* modes is NULL-terminated, with the default first. The parsed options point into argv. */
[[nodiscard]] bool parse_options(int argc, char **argv, const ModeSyntax *const *modes,
                                 Options *options, Message *error);
/* Returns false and sets error, with hint as its suffix, if there is an operand. */
[[nodiscard]] bool reject_operands(const Options *options, const char *hint, Message *error);
/* Returns false and sets error, which names feature, in a build without Jansson. */
[[nodiscard]] bool require_json(const char *feature, Message *error);
/* Returns whether the output is text without --quiet, which may be printed during the run. */
bool is_full_text_output(const Options *options);
void options_free(Options *options);
void add_sample_path(Options *options, const char *path);
void append_help(Text *text);

#endif
