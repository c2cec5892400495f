#include "modes/buckets/compiler_command.h"

#include <stdlib.h>
#include <string.h>

constexpr char WHITESPACE[] = " \t\r\n";

/*
 * Splits line in place at whitespace, and removes quotes and backslashes as a shell does, without
 * any expansion. Returns false if a quote is not terminated.
 */
static bool split_arguments(char *line, ArgumentList *arguments)
{
    char quote = '\0';

    while (*(line += strspn(line, WHITESPACE)) != '\0') {
        char *output = line;

        *LIST_APPEND(arguments) = line;
        for (; *line != '\0' && (quote != '\0' || strchr(WHITESPACE, *line) == nullptr); line++) {
            if (quote == '\0' && (*line == '"' || *line == '\''))
                quote = *line;
            else if (*line == quote)
                quote = '\0';
            else if (*line == '\\' && quote != '\'' && line[1] != '\0')
                *output++ = *++line;
            else
                *output++ = *line;
        }
        line += *line != '\0';
        *output = '\0';
    }
    return quote == '\0';
}

static bool has_any_prefix(const char *argument, const char *const *prefixes)
{
    for (; *prefixes != nullptr; prefixes++)
        if (strncmp(argument, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

/* Returns a flag that adds checks or counters to the compiled code, or NULL. */
static const char *find_instrumentation_flag(const ArgumentList *arguments)
{
    static const char *const profiling_prefixes[] = {"--coverage",
                                                     "-fprofile-arcs",
                                                     "-fprofile-generate",
                                                     "-fprofile-instr-generate",
                                                     "-pg",
                                                     "-finstrument-functions",
                                                     nullptr};
    const char *sanitizer_flag = nullptr;

    FOR_EACH (argument, arguments) {
        if (has_any_prefix(*argument, profiling_prefixes))
            return *argument;
        if (has_any_prefix(*argument, (const char *[]){"-fsanitize=", nullptr}))
            sanitizer_flag = *argument;
        else if (strcmp(*argument, "-fno-sanitize=all") == 0)
            sanitizer_flag = nullptr;
    }
    return sanitizer_flag;
}

/*
 * Users publish their reports, so the description omits every argument that could contain a path or
 * a user name. Directories are stripped from the arguments before the first option, as in "ccache
 * gcc" or "zig cc".
 */
static Message describe_command(const ArgumentList *arguments)
{
    static const char *const code_generation_prefixes[] = {"-O",    "-m",        "-f",
                                                           "-std=", "--target=", nullptr};
    Message description = {""};
    bool is_before_options = true;

    FOR_EACH (argument, arguments) {
        is_before_options &= **argument != '-' && **argument != '@';
        const bool is_program = argument == arguments->items ||
                                (is_before_options && strchr(*argument, '=') == nullptr);

        if (is_program || (has_any_prefix(*argument, code_generation_prefixes) &&
                           strchr(*argument, '/') == nullptr))
            message_append_item(&description, " ",
                                sanitize_string(get_file_name(*argument), TEXT_COLUMNS).text);
    }
    return description;
}

/* Returns default_value if the variable is unset or holds only whitespace. */
static const char *get_environment_value(const char *name, const char *default_value)
{
    const char *value = getenv(name);

    return value != nullptr && strspn(value, WHITESPACE) < strlen(value) ? value : default_value;
}

bool compiler_command_parse(const char *option, CompilerCommand *command, Message *error)
{
    Text line = {};
    bool has_optimisation_level = false;

    if (option != nullptr)
        text_append(&line, "%s", option);
    else
        text_append(&line, "%s -O2 %s", get_environment_value("CC", "cc"),
                    get_environment_value("CFLAGS", ""));
    *command = (CompilerCommand){.buffer = line.data,
                                 .source = option != nullptr ? "--compiler" : "$CC and $CFLAGS"};
    const Message quoted_line = sanitize_string(line.data, TEXT_COLUMNS);

    if (!split_arguments(line.data, &command->arguments))
        return set_error(error, "unterminated quote in %s: %s", command->source, quoted_line.text);
    if (command->arguments.count == 0 || command->arguments.items[0][0] == '\0' ||
        command->arguments.items[0][0] == '-')
        return set_error(error, "%s must begin with a compiler, as in 'clang -O2', but is \"%s\"",
                         command->source, quoted_line.text);

    const char *flag = find_instrumentation_flag(&command->arguments);
    if (flag != nullptr)
        return set_error(error,
                         "remove %s from %s: code with a sanitizer or profiler cannot be timed; "
                         "candidates are checked for undefined behavior without it",
                         sanitize_string(flag, TEXT_COLUMNS).text, command->source);
    FOR_EACH (argument, &command->arguments)
        has_optimisation_level |= strncmp(*argument, "-O", 2) == 0;
    if (!has_optimisation_level)
        *LIST_APPEND(&command->arguments) = "-O2";
    command->description = describe_command(&command->arguments);
    return true;
}

void compiler_command_free(CompilerCommand *command)
{
    free((void *)command->arguments.items);
    free(command->buffer);
}
