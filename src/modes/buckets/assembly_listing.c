/*
 * GCC and Clang write one statement per line. A label starts in column 0 and ends with a colon, and
 * an instruction is indented and starts with a letter. Everything else is a directive or a comment,
 * which can hold paths, and is dropped. A function extends from its label to the next label that is
 * not local. Local labels are renumbered in order of first use, and unused ones are dropped, so
 * that equal instructions give equal listings.
 */
#include "modes/buckets/assembly_listing.h"

#include "util/memory.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr char SYMBOL_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
constexpr int MNEMONIC_COLUMNS = 7;
constexpr int MAX_LINE_COLUMNS = 200;

/* A substring of the assembly. */
typedef struct {
    const char *start;
    size_t length;
} Token;

typedef LIST_OF(Token) Tokens;

typedef struct {
    Tokens defined_functions; /* Each token points at the label of a function. */
    Tokens listed_functions;
    Tokens used_labels;
    Text text;
} Listing;

static const char *find_next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

/* Returns a token of length 0 if line is not a label. */
static Token parse_label(const char *line)
{
    const size_t length = strspn(line, SYMBOL_CHARACTERS);

    return (Token){line, line[length] == ':' ? length : 0};
}

/* Returns the start of the mnemonic, or NULL if line is not an instruction. */
static const char *find_mnemonic(const char *line)
{
    const char *start = line + strspn(line, " \t");

    return start > line && isalpha((unsigned char)*start) ? start : nullptr;
}

/* Local labels start with ".L" in ELF, and with "L" in Mach-O. */
static bool is_local_label(Token token)
{
    return token.start[0] == 'L' || (token.start[0] == '.' && token.start[1] == 'L');
}

/* Returns tokens->count if there is no equal token. */
static size_t find_token(const Tokens *tokens, Token token)
{
    size_t index = 0;

    while (index < tokens->count &&
           (tokens->items[index].length != token.length ||
            memcmp(tokens->items[index].start, token.start, token.length) != 0))
        index++;
    return index;
}

static size_t find_or_add_token(Tokens *tokens, Token token)
{
    const size_t index = find_token(tokens, token);

    if (index == tokens->count)
        *LIST_APPEND(tokens) = token;
    return index;
}

/* GCC moves the unlikely code of a function NAME under the label NAME.cold. */
static bool is_function_end(const char *line, Token function)
{
    const Token label = parse_label(line);
    const bool is_cold_part = label.length > function.length &&
                              memcmp(label.start, function.start, function.length) == 0 &&
                              strncmp(label.start + function.length, ".cold", strlen(".cold")) == 0;

    return *line == '\0' || (label.length > 0 && !is_local_label(label) && !is_cold_part);
}

static Tokens find_functions(const char *assembly)
{
    Tokens functions = {};
    Token last_label = {};

    for (const char *line = assembly; *line != '\0'; line = find_next_line(line)) {
        const Token label = parse_label(line);

        if (label.length > 0 && !is_local_label(label)) {
            last_label = label;
        } else if (last_label.length > 0 && find_mnemonic(line) != nullptr) {
            *LIST_APPEND(&functions) = last_label;
            last_label.length = 0;
        }
    }
    return functions;
}

/* Formats the instruction, and adds the local labels and functions that it uses to listing. */
static Message format_instruction(Listing *listing, const char *mnemonic)
{
    const size_t mnemonic_length = strcspn(mnemonic, " \t\r\n");
    const char *cursor = mnemonic + mnemonic_length + strspn(mnemonic + mnemonic_length, " \t");
    const char *end = mnemonic + strcspn(mnemonic, "\r\n");
    Message line = format_message("%-*.*s ", MNEMONIC_COLUMNS, (int)mnemonic_length, mnemonic);

    while (cursor < end) {
        const Token token = {cursor, MAX_OF(strspn(cursor, SYMBOL_CHARACTERS), 1)};
        const size_t function_index = find_token(&listing->defined_functions, token);

        if (function_index < listing->defined_functions.count)
            find_or_add_token(&listing->listed_functions,
                              listing->defined_functions.items[function_index]);
        if (is_local_label(token))
            message_append(&line, ".L%zu", find_or_add_token(&listing->used_labels, token) + 1);
        else
            message_append(&line, "%.*s", (int)token.length, *cursor == '\t' ? " " : cursor);
        cursor += token.length;
    }
    return sanitize_string(line.text, MAX_LINE_COLUMNS);
}

static void append_function(Listing *listing, Token function)
{
    const char *body = find_next_line(function.start);
    const char *end = body; /* The end of the last instruction. Later labels belong to data. */

    /* The first pass collects the labels, because a backward branch follows its target. */
    for (const char *line = body; !is_function_end(line, function); line = find_next_line(line)) {
        if (find_mnemonic(line) != nullptr) {
            format_instruction(listing, find_mnemonic(line));
            end = find_next_line(line);
        }
    }
    for (const char *line = body; line < end; line = find_next_line(line)) {
        const size_t label_index = find_token(&listing->used_labels, parse_label(line));

        if (label_index < listing->used_labels.count) {
            text_append(&listing->text, ".L%zu:\n", label_index + 1);
        } else if (find_mnemonic(line) != nullptr) {
            text_append(&listing->text, "    %s",
                        format_instruction(listing, find_mnemonic(line)).text);
            text_end_line(&listing->text);
        }
    }
}

char *extract_function_listing(const char *assembly, const char *symbol)
{
    Listing listing = {.defined_functions = find_functions(assembly)};

    FOR_EACH (function, &listing.defined_functions) {
        const size_t prefix_length = function->start[0] == '_'; /* Mach-O adds an underscore */

        if (function->length == prefix_length + strlen(symbol) &&
            strncmp(function->start + prefix_length, symbol, strlen(symbol)) == 0)
            *LIST_APPEND(&listing.listed_functions) = *function;
    }
    for (size_t i = 0; i < listing.listed_functions.count; i++) {
        const Token function = listing.listed_functions.items[i];

        if (i > 0)
            text_append(&listing.text, "%.*s:\n", (int)function.length, function.start);
        append_function(&listing, function);
    }
    free(listing.defined_functions.items);
    free(listing.listed_functions.items);
    free(listing.used_labels.items);
    return listing.text.data;
}
