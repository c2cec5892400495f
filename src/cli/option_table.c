#include "cli/option_table.h"

#include "clock/clock_source.h"
#include "platform/affinity.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr double MAX_DURATION_S = 4294967295.0;
constexpr double MAX_FILE_BYTES = 0x1p40;
constexpr double MAX_RATE = 1e12;

/* Sets argument->error to a message that ends with hint, and returns false. */
static bool reject_argument(const Argument *argument, const char *hint)
{
    return set_error(argument->error, "invalid argument for option --%s: \"%s\"; %s",
                     argument->option_name,
                     sanitize_string(argument->text, MAX_QUOTED_COLUMNS).text, hint);
}

/* Rejects an empty argument. An omitted optional argument is valid. */
static bool require_text(const Argument *argument, const char *hint)
{
    return argument->text == nullptr || argument->text[0] != '\0' ||
           reject_argument(argument, hint);
}

static bool set_duration(Options *options, const Argument *argument)
{
    double *ns = &options->clock_selection.duration_ns;

    if (!parse_time(argument->text, NS_PER_S, ns) || *ns < 0)
        return reject_argument(argument, "give seconds, or a time such as 500ms or 8h");
    return (*ns > 0 && *ns <= MAX_DURATION_S * NS_PER_S) ||
           set_error(argument->error,
                     "--duration must be in range 1..%.0f seconds; fractions such as 0.5 work too",
                     MAX_DURATION_S);
}

static bool set_cutoff(Options *options, const Argument *argument)
{
    if (!parse_number(argument->text, &options->cutoff_percent))
        return reject_argument(argument, "give a percentage such as 99.9");
    return (options->cutoff_percent >= 0 && options->cutoff_percent <= 100) ||
           set_error(argument->error, "--cutoff must be in range 0..100");
}

Message format_clock_names(void)
{
    Message names = {""};

    for (size_t i = 0; i < clock_source_count; i++)
        message_append_item(&names, ", ", clock_sources[i].name);
    return names;
}

static bool add_clock(ClockSelection *selection, const char *name)
{
    if (strcasecmp(name, "all") == 0) {
        selection->includes_all = true;
        return true;
    }
    for (size_t i = 0; i < clock_source_count; i++) {
        if (strcasecmp(name, clock_sources[i].name) == 0) {
            selection->named_clocks |= 1U << i;
            return true;
        }
    }
    return false;
}

static bool add_clocks(Options *options, const Argument *argument)
{
    const char *rest = argument->text;

    do {
        rest += strspn(rest, " ");
        const Message name = sanitize_bytes(rest, strcspn(rest, ","), MAX_QUOTED_COLUMNS);

        if (!add_clock(&options->clock_selection, name.text))
            return reject_argument(
                &(Argument){argument->option_name, name.text, argument->error},
                format_message("give all, or names from: %s", format_clock_names().text).text);
        rest += strcspn(rest, ",");
    } while (*rest++ != '\0');
    return true;
}

static bool parse_limit(const Argument *argument, double *ns)
{
    return (parse_time(argument->text, 1, ns) && *ns > 0 && isfinite(*ns)) ||
           reject_argument(argument, "give a time above 0, such as 100ns");
}

static bool set_max_cost(Options *options, const Argument *argument)
{
    return parse_limit(argument, &options->max_cost_ns);
}

static bool set_max_resolution(Options *options, const Argument *argument)
{
    return parse_limit(argument, &options->max_resolution_ns);
}

static bool add_samples(Options *options, const Argument *argument)
{
    add_sample_path(options, argument->text);
    return require_text(argument, "give a file, or - for stdin");
}

static bool set_column(Options *options, const Argument *argument)
{
    options->samples.column = argument->text;
    return require_text(argument, "give a heading or a number");
}

static bool set_count_column(Options *options, const Argument *argument)
{
    options->samples.count_column = argument->text;
    return require_text(argument, "give a heading or a number");
}

static bool set_series(Options *options, const Argument *argument)
{
    options->samples.series = argument->text;
    return require_text(argument, "give the name of a series, such as read or parse");
}

static bool add_compiler(Options *options, const Argument *argument)
{
    *LIST_APPEND(&options->compilers) = argument->text;
    return require_text(argument, "give a compiler and its flags, such as 'clang -O2'");
}

static bool set_threshold(Options *options, const Argument *argument)
{
    const size_t length = strlen(argument->text);
    const bool has_percent_sign = length > 0 && argument->text[length - 1] == '%';
    const Message number = format_message("%.*s", (int)length - has_percent_sign, argument->text);
    double percent;

    if (!parse_number(number.text, &percent) || !(percent >= 0 && isfinite(percent)))
        return reject_argument(argument, "give a percentage of 0 or more, such as 10");
    options->threshold_fraction = percent / 100;
    return true;
}

static bool set_after(Options *options, const Argument *argument)
{
    options->samples.after = argument->text;
    return require_text(argument, "give the text that precedes the number");
}

static bool add_candidate(Options *options, const Argument *argument)
{
    *LIST_APPEND(&options->candidates) = argument->text;
    return require_text(argument, "give a C file");
}

static bool set_unit(Options *options, const Argument *argument)
{
    options->samples.unit_ns = parse_time_unit(argument->text, strlen(argument->text));
    return options->samples.unit_ns > 0 ||
           reject_argument(argument, "give ns, us, ms, s, min or h");
}

static bool add_layout(Options *options, const Argument *argument)
{
    Layout *layout = LIST_APPEND(&options->layout_request.layouts);
    Message parse_error;

    return layout_parse(argument->text, layout, &parse_error) ||
           reject_argument(argument, parse_error.text);
}

static bool set_max_bytes(Options *options, const Argument *argument)
{
    double bytes;

    if (!parse_size(argument->text, 1, &bytes))
        return reject_argument(argument, "give bytes, or a size such as 2kB");
    if (bytes < 2 * COUNTER_BYTES)
        return set_error(argument->error, "--max-bytes must be at least %d: two counters",
                         2 * COUNTER_BYTES);
    options->layout_request.max_bytes = (unsigned)fmin(bytes, MAX_LAYOUT_BUCKETS * COUNTER_BYTES);
    options->layout_request.has_max_bytes = true;
    return true;
}

static bool set_rate(Options *options, const Argument *argument)
{
    return (parse_number(argument->text, &options->rate) && options->rate > 0 &&
            options->rate <= MAX_RATE) ||
           reject_argument(argument, "give events per second, above 0 and up to 1e12");
}

static bool set_io_directory(Options *options, const Argument *argument)
{
    options->io_directory = argument->text != nullptr ? argument->text : ".";
    return require_text(argument, "give a directory");
}

static bool set_file_size(Options *options, const Argument *argument)
{
    if (!parse_size(argument->text, BYTES_PER_MB, &options->file_bytes))
        return reject_argument(argument, "give megabytes, or a size such as 1GB");
    return (options->file_bytes >= MIN_FILE_BYTES && options->file_bytes <= MAX_FILE_BYTES) ||
           set_error(argument->error,
                     "--file-size must be from 1MB to 1TB (a bare number is megabytes)");
}

static bool set_format(Options *options, const Argument *argument)
{
    static const char *const names[] = {"text", "json", "tap", "html", "prometheus"};

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcasecmp(argument->text, names[i]) == 0) {
            options->format = (OutputFormat)i;
            return true;
        }
    }
    return reject_argument(argument, "give text, json, tap, html or prometheus");
}

static bool set_fail_on(Options *options, const Argument *argument)
{
    options->fails_on_warning = strcasecmp(argument->text, "warn") == 0;
    return options->fails_on_warning || strcasecmp(argument->text, "fail") == 0 ||
           reject_argument(argument, "give fail or warn");
}

/* JSON stores the label unchanged, so it must be UTF-8. Each format escapes ASCII controls. */
static bool set_label(Options *options, const Argument *argument)
{
    const char *label = argument->text;
    const size_t length = strlen(label);

    if (length == 0 || length > (size_t)MAX_LABEL_BYTES)
        return reject_argument(argument, format_label("give 1 to %d bytes", MAX_LABEL_BYTES).text);
    for (size_t offset = 0, size; offset < length; offset += size) {
        size = (unsigned char)label[offset] < 0x80
                   ? 1
                   : get_printable_character_size(label + offset, length - offset);
        if (size == 0)
            return reject_argument(argument, "give printable UTF-8 text");
    }
    options->label = label;
    return true;
}

static bool set_cpu(Options *options, const Argument *argument)
{
    const CpuList allowed = get_allowed_cpus();
    Message hint = {"this operating system cannot pin a thread to a CPU"};
    double number;

    options->cpu = -1;
    for (size_t i = 0; i < allowed.count; i++)
        if (parse_number(argument->text, &number) && number == allowed.numbers[i])
            options->cpu = allowed.numbers[i];
    if (allowed.count > 0)
        hint = format_message("this process may run on %s", format_cpu_list(&allowed).text);
    free(allowed.numbers);
    return options->cpu >= 0 || reject_argument(argument, hint.text);
}

const Option option_table[] = {
    {"duration", 'd', "DURATION", .apply = set_duration,
     .help = "how long to read each tested clock: seconds, or a time such as 500ms or 8h "
             "(default 3; --check reads them together, for 0.2)",
     .heading = "Clocks: what a read costs, and whether time goes backwards (the default)"},
    {"cutoff", 'c', "CUTOFF", .apply = set_cutoff,
     .help = "list exact durations up to this running percentage (default 99.99)"},
    {"clock", 0, "NAME,...", .apply = add_clocks,
     .help = "clocks to test, or \"all\" (default: those that PostgreSQL can use)"},

    {"check", 0, nullptr,
     .help = "can the clocks be trusted? One line per check; also takes -d and --clock",
     .heading = "Build farm check and monitoring"},
    {"max-cost", 0, "T", .apply = set_max_cost,
     .help = "fail if reading the system clock costs more than T, such as 100ns"},
    {"max-resolution", 0, "T", .apply = set_max_resolution,
     .help = "fail if the system clock's resolution is coarser than T"},

    {"bucket-bench", 0, nullptr,
     .help = "which bucket function is fastest here, and which layout fits? Also takes one "
             "--clock; a counter such as rdtscp adds the conversion of ticks",
     .heading = "Histogram design"},
    {"candidate", 0, "FILE", .apply = add_candidate,
     .help = "also verify and time your function: C that defines \"static inline unsigned "
             "bucket(uint64_t ns)\"; may be repeated"},
    {"compiler", 0, "COMMAND", .apply = add_compiler,
     .help = "build, verify and time the functions with this compiler and flags, such as 'clang "
             "-O2', instead of $CC and $CFLAGS; may be repeated"},
    {"samples", 0, "FILE", .apply = add_samples,
     .help = "your latencies, in one file or several: a list, table or histogram, or the log of "
             "PostgreSQL, pgbench, fio and others (- is stdin)"},
    {"column", 0, "C", .requires_samples = true, .apply = set_column,
     .help = "the latency column, by heading or by number from 1"},
    {"count-column", 0, "C", .requires_samples = true, .apply = set_count_column,
     .help = "the column with the count of each latency"},
    {"series", 0, "NAME", .requires_samples = true, .apply = set_series,
     .help = "read only this series, such as write for fio, or parse for a server log"},
    {"after", 0, "TEXT", .requires_samples = true, .apply = set_after,
     .help = "for any other file: read the number after TEXT on each line"},
    {"unit", 0, "U", .requires_samples = true, .apply = set_unit,
     .help = "the unit, if the file has none: ns, us, ms or s"},
    {"layout", 0, "L", .apply = add_layout,
     .help = "a name (default pg_stat_io_histogram); FLOOR,BUCKETS[,SUB_BITS], such as 1us,24; "
             "or edges, such as 1ms,2.5ms,5ms; may be repeated"},
    {"max-bytes", 0, "N", .apply = set_max_bytes,
     .help = "maximum size of a recommended layout (default 128)"},

    {"explain", 0, nullptr,
     .help = "how much of the time in the EXPLAIN ANALYZE output in FILEs (- is stdin) is "
             "overhead? Also takes --clock=system (default) or --clock=rdtsc",
     .heading = "Query plans"},

    {"instr-bench", 0, nullptr, .help = "what does each way of instrumenting cost per event?",
     .heading = "Instrumentation"},
    {"rate", 0, "N", .apply = set_rate,
     .help = "events per second, for the fraction of a CPU (default 100000)"},

    {"io-bench", 0, "[=DIR]", .apply = set_io_directory,
     .help = "time I/O on a temporary file in DIR (default: the current directory); also takes "
             "--layout and --max-bytes",
     .heading = "Storage"},
    {"file-size", 0, "SIZE", .apply = set_file_size,
     .help = "size of the temporary file (default 256MB)"},

    {"compare", 0, nullptr,
     .help = "how do FILEs saved with --format=json differ? With one FILE, show it",
     .heading = "Saved runs"},
    {"threshold", 0, "PERCENT", .apply = set_threshold,
     .help = "the largest difference that is a tie (default 5)"},

    {"format", 0, "FORMAT", .is_general = true, .apply = set_format,
     .help = "text (default), json, tap, html (one page with charts), or prometheus (default run "
             "and --check only)",
     .heading = "General"},
    {"verbose", 'v', nullptr, .is_general = true, .help = "show every table"},
    {"quiet", 'q', nullptr, .is_general = true,
     .help = "show only the answer, warnings and failures; a --check that passes prints nothing"},
    {"label", 0, "TEXT", .is_general = true, .apply = set_label,
     .help = "name this run in its report, and in comparisons"},
    {"fail-on", 0, "SEVERITY", .is_general = true, .apply = set_fail_on,
     .help = "the lowest severity that gives exit status 1: fail (default) or warn"},
    {"cpu", 0, "N", .apply = set_cpu, .help = "measure on this CPU"},
    {"version", 'V', nullptr, .is_general = true, .help = "show the version, then exit"},
    {"help", 'h', nullptr, .is_general = true, .help = "show this help, then exit; also -?"},
    {},
};

static_assert(ARRAY_LENGTH(option_table) <= MAX_OPTIONS, "raise MAX_OPTIONS");
