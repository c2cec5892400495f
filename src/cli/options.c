#include "cli/options.h"

#include "cli/option_table.h"
#include "util/units.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/*
 * For a long-only option, getopt_long returns FIRST_INDEX_VALUE plus the option's index. The sum
 * exceeds any char value.
 */
constexpr int FIRST_INDEX_VALUE = 256;

static int get_getopt_value(const Option *option)
{
    return option->letter != 0 ? option->letter : FIRST_INDEX_VALUE + (int)(option - option_table);
}

static const Option *find_option(int value)
{
    for (const Option *option = option_table; option->name != nullptr; option++)
        if (value == get_getopt_value(option))
            return option;
    return nullptr;
}

/* Fills long_options, and returns getopt_long's string of short options. */
static Message build_getopt_tables(struct option *long_options)
{
    Message short_options = {":"};

    for (const Option *option = option_table; option->name != nullptr; option++) {
        const int argument = option->argument == nullptr  ? no_argument
                             : option->argument[0] == '[' ? optional_argument
                                                          : required_argument;

        *long_options++ =
            (struct option){option->name, argument, nullptr, get_getopt_value(option)};
        if (option->letter != 0)
            message_append(&short_options, "%c%s", option->letter,
                           argument != no_argument ? ":" : "");
    }
    return short_options;
}

/* Sets error to the reason why getopt_long rejected token, and returns false. */
static bool reject_unknown_option(const char *token, Message *error)
{
    const Option *option = find_option(optopt);
    const size_t length = strcspn(token, "=");
    Message matches = {""};

    if (option != nullptr)
        return set_error(error, "option --%s %s argument", option->name,
                         option->argument != nullptr ? "needs an" : "takes no");
    if (optopt != 0)
        return set_error(error, "unrecognized option \"-%s\"",
                         sanitize_string((char[]){(char)optopt, 0}, 4).text);
    for (option = option_table; option->name != nullptr && length > 2; option++)
        if (strncmp(option->name, token + 2, length - 2) == 0)
            message_append_item(&matches, " or --", option->name);
    if (matches.text[0] != '\0')
        return set_error(error, "option \"%s\" can mean --%s",
                         sanitize_bytes(token, length, MAX_QUOTED_COLUMNS).text, matches.text);
    return set_error(error, "unrecognized option \"%s\"",
                     sanitize_string(token, MAX_QUOTED_COLUMNS).text);
}

static bool apply_option(const ModeSyntax *const *modes, const Option *option, Options *options,
                         Message *error)
{
    for (size_t i = 1; modes[i] != nullptr; i++) {
        if (strcmp(modes[i]->name, option->name) != 0)
            continue;
        if (options->mode_option != nullptr && options->mode_index != i)
            return set_error(error, "options --%s and --%s cannot be used together",
                             options->mode_option, option->name);
        options->mode_index = i;
        options->mode_option = option->name;
    }
    return option->apply == nullptr ||
           option->apply(options, &(Argument){option->name, optarg, error});
}

static bool is_accepted_by_mode(const ModeSyntax *mode, const Option *option)
{
    for (const char *const *name = mode->options; *name != nullptr; name++)
        if (strcmp(*name, option->name) == 0)
            return true;
    return option->is_general || strcmp(mode->name, option->name) == 0;
}

static bool validate_option_for_mode(const ModeSyntax *const *modes, const Option *option,
                                     const Options *options, Message *error)
{
    Message accepting_modes = {""};

    if (is_accepted_by_mode(modes[options->mode_index], option))
        return !option->requires_samples || options->samples.path_count > 0 ||
               set_error(error, "option --%s requires --samples", option->name);
    if (options->mode_option != nullptr)
        return set_error(error, "option --%s cannot be used with --%s", option->name,
                         options->mode_option);
    for (size_t i = 1; modes[i] != nullptr; i++)
        if (is_accepted_by_mode(modes[i], option))
            message_append_item(&accepting_modes, " or --", modes[i]->name);
    return set_error(error, "option --%s requires --%s", option->name, accepting_modes.text);
}

bool reject_operands(const Options *options, const char *hint, Message *error)
{
    return options->file_count == 0 ||
           set_error(error, "too many command-line arguments (first is \"%s\")%s",
                     sanitize_string(options->files[0], 200).text, hint);
}

bool require_json([[maybe_unused]] const char *feature, [[maybe_unused]] Message *error)
{
#ifdef HAVE_JANSSON
    return true;
#else
    return set_error(error, "%s needs JSON, and this program was built without the Jansson library",
                     feature);
#endif
}

static bool validate_options(const ModeSyntax *const *modes, Options *options, const bool *is_given,
                             Message *error)
{
    for (const Option *option = option_table; option->name != nullptr; option++)
        if (is_given[option - option_table] &&
            !validate_option_for_mode(modes, option, options, error))
            return false;
    if (options->is_quiet && options->is_verbose)
        return set_error(error, "options --quiet and --verbose cannot be used together");
    if (options->format == FORMAT_PROMETHEUS && !modes[options->mode_index]->has_metrics)
        return set_error(error,
                         "--format=prometheus cannot be used with --%s; only the default run and "
                         "--check have metrics",
                         options->mode_option);
    if (options->format == FORMAT_JSON && !require_json("--format=json", error))
        return false;
    return modes[options->mode_index]->prepare != nullptr
               ? modes[options->mode_index]->prepare(options, error)
               : reject_operands(options, "", error);
}

/* getopt_long reports -? as an error, and parses --help in "-d --help" as the argument of -d. */
static bool is_help_request(int value, const char *token)
{
    return value == 'h' || (value == '?' && optopt == '?') ||
           (optarg == token && strcmp(token, "--help") == 0);
}

bool parse_options(int argc, char **argv, const ModeSyntax *const *modes, Options *options,
                   Message *error)
{
    struct option long_options[MAX_OPTIONS] = {};
    const Message short_options = build_getopt_tables(long_options);
    bool is_given[MAX_OPTIONS] = {};
    bool is_valid = true;

    *options = (Options){.cpu = -1,
                         .cutoff_percent = 99.99,
                         .max_cost_ns = NAN,
                         .max_resolution_ns = NAN,
                         .layout_request.max_bytes = 128,
                         .rate = 100000,
                         .threshold_fraction = 0.05,
                         .file_bytes = 256 * BYTES_PER_MB};
    opterr = 0;
    /* Continues after an error, because a later --help or --version takes precedence. */
    for (int value; optopt = 0, (value = getopt_long(argc, argv, short_options.text, long_options,
                                                     nullptr)) != -1;) {
        const Option *option = find_option(value);
        /* If an argument is missing, musl's optind is one past the end. */
        const char *token = argv[MIN_OF(optind, argc) - 1];

        options->shows_help |= is_help_request(value, token);
        options->shows_version |= value == 'V';
        options->is_verbose |= value == 'v';
        options->is_quiet |= value == 'q';
        if (option == nullptr) {
            is_valid = is_valid && reject_unknown_option(token, error);
        } else {
            is_given[option - option_table] = true;
            is_valid = is_valid && apply_option(modes, option, options, error);
        }
    }
    if (options->layout_request.layouts.count == 0)
        *LIST_APPEND(&options->layout_request.layouts) = *DEFAULT_LAYOUT;
    options->files = argv + optind;
    options->file_count = (size_t)(argc - optind);
    return options->shows_help || options->shows_version ||
           (is_valid && validate_options(modes, options, is_given, error));
}

void add_sample_path(Options *options, const char *path)
{
    SampleRequest *request = &options->samples;

    request->paths =
        (const char **)grow_array_by_one((void *)request->paths, request->path_count, sizeof path);
    request->paths[request->path_count++] = path;
}

bool is_full_text_output(const Options *options)
{
    return options->format == FORMAT_TEXT && !options->is_quiet;
}

void options_free(Options *options)
{
    free((void *)options->samples.paths);
    free((void *)options->candidates.items);
    free((void *)options->compilers.items);
    free(options->layout_request.layouts.items);
}
