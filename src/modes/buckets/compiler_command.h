/* A compiler command, from --compiler or from $CC and $CFLAGS. It is executed without a shell. */
#ifndef MODES_BUCKETS_COMPILER_COMMAND_H
#define MODES_BUCKETS_COMPILER_COMMAND_H

#include "util/memory.h"
#include "util/text.h"

typedef LIST_OF(const char *) ArgumentList;

typedef struct {
    /* The argument vector, starting with the program. It is not NULL-terminated. */
    ArgumentList arguments;
    char *buffer; /* The storage for the strings in arguments. */
    /* The origin of the command, for error messages: "--compiler" or "$CC and $CFLAGS". */
    const char *source;
    /* The program and its code generation flags without paths, for reports. */
    Message description;
} CompilerCommand;

/*
 * Parses the argument of --compiler, and appends -O2 if it has no -O option. If option is NULL, the
 * command is "$CC -O2 $CFLAGS". Returns false and sets error if the command is empty, has an
 * unterminated quote, or instruments the code. Call compiler_command_free in either case.
 */
[[nodiscard]] bool compiler_command_parse(const char *option, CompilerCommand *command,
                                          Message *error);
void compiler_command_free(CompilerCommand *command);

#endif
