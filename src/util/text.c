#include "util/text.h"

#include "util/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#else
#define PATH_SEPARATORS "/"
#endif

#define FORMAT_INTO(buffer, size, format)           \
    do {                                            \
        va_list arguments;                          \
        va_start(arguments, format);                \
        vsnprintf(buffer, size, format, arguments); \
        va_end(arguments);                          \
    } while (0)

Label format_label(const char *format, ...)
{
    Label label;

    FORMAT_INTO(label.text, sizeof label.text, format);
    return label;
}

Message format_message(const char *format, ...)
{
    Message message;

    FORMAT_INTO(message.text, sizeof message.text, format);
    return message;
}

void message_append(Message *message, const char *format, ...)
{
    const size_t used = strlen(message->text);

    FORMAT_INTO(message->text + used, sizeof message->text - used, format);
}

void message_append_item(Message *list, const char *separator, const char *item)
{
    message_append(list, "%s%s", list->text[0] != '\0' ? separator : "", item);
}

bool set_error(Message *error, const char *format, ...)
{
    FORMAT_INTO(error->text, sizeof error->text, format);
    return false;
}

void text_reserve(Text *text, size_t extra_length)
{
    if (text->data != nullptr && text->length + extra_length < text->capacity)
        return;
    text->capacity = 2 * (text->length + extra_length) + 256;
    text->data = reallocate_array(text->data, text->capacity, 1);
}

void text_append_bytes(Text *text, const char *bytes, size_t length)
{
    text_reserve(text, length);
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_append_va_list(Text *text, const char *format, va_list arguments)
{
    va_list arguments_copy;

    va_copy(arguments_copy, arguments);
    const size_t length = (size_t)vsnprintf(nullptr, 0, format, arguments);
    text_reserve(text, length);
    vsnprintf(text->data + text->length, length + 1, format, arguments_copy);
    va_end(arguments_copy);
    text->length += length;
}

void text_append(Text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_append_va_list(text, format, arguments);
    va_end(arguments);
}

int text_get_column(const Text *text)
{
    size_t start = text->length;
    int column = 0;
    bool is_in_escape = false;

    while (start > 0 && text->data[start - 1] != '\n')
        start--;
    for (size_t i = start; i < text->length; i++) {
        is_in_escape = is_in_escape || text->data[i] == '\033';
        column += !is_in_escape;
        is_in_escape = is_in_escape && text->data[i] != 'm';
    }
    return column;
}

static bool is_continuation_byte(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

int count_characters(const char *string)
{
    int count = 0;

    for (; *string != '\0'; string++)
        count += !is_continuation_byte(*string);
    return count;
}

/* Returns the length of the first word of paragraph, extended by a unit that follows a number. */
static int get_unbreakable_length(const char *paragraph)
{
    static const char *const units[] = {"ns", "us", "ms", "s", "ppm", "kHz", "kB", "MB"};
    const size_t length = strcspn(paragraph, " ");

    if (paragraph[length] == ' ' && paragraph[length - 1] >= '0' && paragraph[length - 1] <= '9') {
        const char *next = paragraph + length + 1;
        const size_t unit_length = strcspn(next, " .,;:)");

        for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
            if (strlen(units[i]) == unit_length && strncmp(next, units[i], unit_length) == 0)
                return (int)(length + 1 + strcspn(next, " "));
    }
    return (int)length;
}

void text_append_wrapped_to(Text *text, int indent, const char *paragraph, int columns)
{
    int column = text_get_column(text);

    for (int space_count = 0; *(paragraph += strspn(paragraph, " ")) != '\0'; space_count = 1) {
        int length = MIN_OF(get_unbreakable_length(paragraph), columns - indent);

        while (length > 1 && is_continuation_byte(paragraph[length]))
            length--;
        if (column + space_count + length > columns) {
            text_append(text, "\n%*s", indent, "");
            column = indent;
            space_count = 0;
        }
        text_append(text, "%*s%.*s", space_count, "", length, paragraph);
        column += space_count + length;
        paragraph += length;
    }
    text_append(text, "\n");
}

void text_append_wrapped(Text *text, int indent, const char *paragraph)
{
    text_append_wrapped_to(text, indent, paragraph, TEXT_COLUMNS);
}

void text_append_and_free(Text *text, Text *other)
{
    text_append(text, "%s", other->length > 0 ? other->data : "");
    free(other->data);
    *other = (Text){};
}

void text_end_line(Text *text)
{
    while (text->length > 0 && text->data[text->length - 1] == ' ')
        text->length--;
    text_append(text, "\n");
}

void text_append_lines(Text *text, const char *prefix, const char *lines)
{
    while (lines != nullptr && *lines != '\0') {
        const size_t length = strcspn(lines, "\n");

        text_append(text, "%s%.*s", prefix, (int)length, lines);
        text_end_line(text);
        lines += length + (lines[length] != '\0');
    }
}

size_t get_printable_character_size(const char *start, size_t available_bytes)
{
    const unsigned char *bytes = (const unsigned char *)start;
    static const uint32_t min_code_by_length[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    const size_t length = 1U + (bytes[0] >= 0xC0) + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    uint32_t code = bytes[0] & (0xFFU >> length);

    if (length == 1)
        return bytes[0] >= min_code_by_length[1] && bytes[0] < 0x7F;
    if (length > available_bytes)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation_byte((char)bytes[i]))
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    const bool is_reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
    const bool is_format_control = (code >= 0x200B && code <= 0x200F) ||
                                   (code >= 0x2028 && code <= 0x202E) ||
                                   (code >= 0x2060 && code <= 0x2069);
    return code < min_code_by_length[length] || code > 0x10FFFF || is_reserved || is_format_control
               ? 0
               : length;
}

Message sanitize_bytes(const char *bytes, size_t length, int max_columns)
{
    const size_t max_bytes = MIN_OF((size_t)max_columns, sizeof(Message) - 1);
    Message result;
    size_t used = 0;

    /* The limit is applied to bytes: no character takes more columns than it has bytes. */
    for (size_t offset = 0; offset < length;) {
        const size_t size = get_printable_character_size(bytes + offset, length - offset);
        const size_t consumed = MAX_OF(size, 1U);

        if (length > max_bytes && used + consumed + 3 > max_bytes) {
            memset(result.text + used, '.', 3);
            used += 3;
            break;
        }
        memcpy(result.text + used, size > 0 ? bytes + offset : "?", consumed);
        used += consumed;
        offset += consumed;
    }
    result.text[used] = '\0';
    return result;
}

Message sanitize_string(const char *string, int max_columns)
{
    return sanitize_bytes(string, strlen(string), max_columns);
}

size_t get_byte_order_mark_size(const char *bytes, size_t length)
{
    return length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

uint64_t hash_string(const char *string)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);

    for (; *string != '\0'; string++)
        hash = (hash ^ (unsigned char)*string) * UINT64_C(0x100000001B3);
    return hash;
}

const char *get_file_name(const char *path)
{
    const char *name = path;

    for (; *path != '\0'; path++)
        if (strchr(PATH_SEPARATORS, *path) != nullptr)
            name = path + 1;
    return name;
}
