/* The table of options, from which both the parser and --help are derived. */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include "cli/options.h"

/* Error messages truncate a command-line argument to this length. */
constexpr int MAX_QUOTED_COLUMNS = 60;

/* One occurrence of an option on the command line. */
typedef struct {
    const char *option_name;
    const char *text; /* The argument text, or NULL if an optional argument was omitted. */
    Message *error;   /* The output parameter for the error message if text is invalid. */
} Argument;

typedef struct {
    const char *name;
    char letter; /* The short option character, or 0 for a long-only option. */
    /* The argument's name in --help, in brackets if optional; NULL if there is no argument. */
    const char *argument;
    /* Whether every mode accepts the option. Other options are listed in ModeSyntax.options. */
    bool is_general;
    bool requires_samples;
    /*
     * Stores argument in options, or returns false if it is invalid. apply is NULL if the option
     * has no argument.
     */
    bool (*apply)(Options *options, const Argument *argument);
    const char *help;
    const char *heading; /* The heading of the --help group that this option starts, or NULL. */
} Option;

constexpr size_t MAX_OPTIONS = 48;

/* option_table is terminated by an entry whose name is NULL. */
extern const Option option_table[];

/* Returns the comma-separated names that --clock accepts on this platform. */
Message format_clock_names(void);

#endif
