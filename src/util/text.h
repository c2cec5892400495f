/* Growable strings, fixed-size strings passed by value, and sanitization of untrusted text. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include "util/compiler.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

constexpr int TEXT_COLUMNS = 80;

/* A growable string. Starts zeroed; data is NULL until the first append, and the owner frees it. */
typedef struct {
    char *data;
    size_t length;
    size_t capacity;
} Text;

/* Fixed-size strings, truncated on overflow, so that f(x).text can be an argument of printf. */
typedef struct {
    char text[128];
} Label;

typedef struct {
    char text[2048];
} Message;

PRINTF_LIKE(1) Label format_label(const char *format, ...);
PRINTF_LIKE(1) Message format_message(const char *format, ...);
PRINTF_LIKE(2) void message_append(Message *message, const char *format, ...);
/* Appends item to list, preceded by separator unless list is empty. */
void message_append_item(Message *list, const char *separator, const char *item);
/* Sets error and returns false, for `return set_error(error, ...)`. */
PRINTF_LIKE(2) bool set_error(Message *error, const char *format, ...);

/* Ensures capacity for extra_length more bytes and a NUL. */
void text_reserve(Text *text, size_t extra_length);
void text_append_bytes(Text *text, const char *bytes, size_t length);
PRINTF_LIKE(2) void text_append(Text *text, const char *format, ...);
VPRINTF_LIKE(2) void text_append_va_list(Text *text, const char *format, va_list arguments);
/* Appends paragraph and a newline, wrapped at TEXT_COLUMNS; continuation lines get indent. */
void text_append_wrapped(Text *text, int indent, const char *paragraph);
void text_append_wrapped_to(Text *text, int indent, const char *paragraph, int columns);
void text_append_and_free(Text *text, Text *other);
/* Removes trailing spaces, and appends a newline. */
void text_end_line(Text *text);
/* Appends each line of lines, preceded by prefix. lines may be NULL. */
void text_append_lines(Text *text, const char *prefix, const char *lines);
/* Returns the width of the last line in bytes, excluding ANSI colour sequences. */
int text_get_column(const Text *text);
/* Returns the number of code points in string, which must be valid UTF-8. */
int count_characters(const char *string);

/*
 * Converts untrusted input to valid UTF-8 of at most max_columns, safe for a terminal, TAP and
 * JSON. Each byte of a control or malformed character becomes '?', and "..." marks truncation.
 */
Message sanitize_bytes(const char *bytes, size_t length, int max_columns);
Message sanitize_string(const char *string, int max_columns);
/* Returns the size of the UTF-8 character at start, or 0 if it is malformed or not printable. */
size_t get_printable_character_size(const char *start, size_t available_bytes);

/* Returns the size of the UTF-8 byte order mark at the start of bytes: 3, or 0 if there is none. */
size_t get_byte_order_mark_size(const char *bytes, size_t length);
/* Returns the 64-bit FNV-1a hash of string. */
uint64_t hash_string(const char *string);
/* Returns the last component of path. */
const char *get_file_name(const char *path);

static inline const char *get_plural_suffix(double count)
{
    return count == 1 ? "" : "s";
}

#endif
