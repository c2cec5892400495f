/* Generates the text of --help from option_table. */
#include "cli/option_table.h"

/* The column at which the description of each option starts. */
constexpr int HELP_COLUMN = 27;

static void append_option(Text *text, const Option *option)
{
    const char *argument = option->argument != nullptr ? option->argument : "";
    const Label letter = option->letter != 0 ? format_label("-%c,", option->letter) : (Label){""};
    const Label usage =
        format_label("  %-3s --%s%s%s", letter.text, option->name,
                     argument[0] == '\0' || argument[0] == '[' ? "" : "=", argument);

    if (option->heading != nullptr)
        text_append(text, "\n%s:\n", option->heading);
    text_append(text, "%-*s", HELP_COLUMN, usage.text);
    text_append_wrapped(text, HELP_COLUMN, option->help);
}

void append_help(Text *text)
{
    Message layouts = {""};

    text_append_wrapped(text, 0,
                        PROGRAM_NAME
                        " tells you whether this machine's clocks can be trusted, what "
                        "reading them costs, and which histogram buckets suit it.");
    text_append(text,
                "\nUsage:\n"
                "  " PROGRAM_NAME " [-d DURATION] [-c CUTOFF] [--clock=NAME,...]\n"
                "  " PROGRAM_NAME " --check | --bucket-bench | --instr-bench | --io-bench[=DIR]\n"
                "  " PROGRAM_NAME " --explain FILE...\n"
                "  " PROGRAM_NAME " --compare FILE...\n");
    for (const Option *option = option_table; option->name != nullptr; option++)
        append_option(text, option);

    text_append(text, "\nClocks here: ");
    text_append_wrapped(text, 2, format_clock_names().text);
    for (size_t i = 0; i < NAMED_LAYOUT_COUNT; i++)
        message_append_item(&layouts, ", ", named_layouts[i].name.text);
    text_append(text, "Layouts: ");
    text_append_wrapped(text, 2, layouts.text);
    text_append(
        text, "Exit status: 0 no failure, 1 a finding is a failure, 2 usage or run-time error.\n");
}
