#include "modes/buckets/module_source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ccache 4.7 does not track #embed inputs; the token __TIME__ disables its direct mode. */
static const struct {
    const char *name;
    const char *content;
} embedded_headers[] = {
    /* clang-format off */
    {"bucket.h", (const char[]){
#embed "../../../bucket.h"
        , 0}},
    {"util/compiler.h", (const char[]){
#embed "../../util/compiler.h"
        , 0}},
    {"pg_test_timing_loops.h", (const char[]){
#embed "../../histogram/bucket_loops.h"
        , 0}},
    {"pg_test_timing_table.h", (const char[]){
#embed "../../histogram/bucket_table.h"
        , 0}},
    {"pg_test_timing_prelude.h", (const char[]){
#embed "module_prelude.inc"
        , 0}},
    {"pg_test_timing_symbols.h", (const char[]){
#embed "postgres_symbols.inc"
        , 0}},
    /* clang-format on */
};

/*
 * The source that is appended to the user's code. The wrapper for the listing keeps the return type
 * of bucket, so that the listing contains no type conversion.
 */
static const char candidate_suffix[] =
    "#line 1 \"the call of your function\"\n"
    "#if defined(PG_TEST_TIMING_PROBE)\n"
    "#ifdef bucket\n"
    "#error \"bucket is a macro\"\n"
    "#endif\n"
    "enum { bucket };\n"
    "#elif defined(PG_TEST_TIMING_LISTING)\n"
    "__attribute__((flatten)) __typeof__(bucket((uint64_t)0))\n"
    "pg_test_timing_candidate(uint64_t pg_test_timing_input)\n"
    "{ return bucket(pg_test_timing_input); }\n"
    "#else\n"
    "static inline uint64_t pg_test_timing_call_candidate(uint64_t pg_test_timing_input)\n"
    "{ return (uint64_t)bucket(pg_test_timing_input); }\n"
    "#endif\n";

static bool write_file(const Path *path, const char *content)
{
    FILE *file = fopen(path->text, "w");
    const bool is_written = file != nullptr && fputs(content, file) >= 0;

    return file != nullptr && fclose(file) == 0 && is_written;
}

/* Writes text to the file at path, and frees text.data. */
static bool write_text(Path path, Text text)
{
    const bool is_written = write_file(&path, text.data);

    free(text.data);
    return is_written;
}

static bool write_headers(const Path *directory)
{
    const Path include_directory = join_path(directory, INCLUDE_DIRECTORY_NAME);
    bool is_written = mkdir(include_directory.text, 0700) == 0 &&
                      mkdir(join_path(&include_directory, "util").text, 0700) == 0;

    for (size_t i = 0; is_written && i < ARRAY_LENGTH(embedded_headers); i++) {
        const Path path = join_path(&include_directory, embedded_headers[i].name);

        is_written = write_file(&path, embedded_headers[i].content);
    }
    return is_written;
}

static Text generate_symbols_source(const TickScale *scale)
{
    Text text = {};

    text_append(&text,
                "#define MODULE_TICK_SCALE %" PRIu64 "U\n#define MODULE_MAX_TICKS %" PRIu64 "U\n"
                "#define MODULE_TICK_KHZ %" PRIu64 "\n#include <pg_test_timing_symbols.h>\n",
                scale->conversion.scale, scale->conversion.max_ticks, scale->khz);
    return text;
}

static Text generate_built_in_source(const BucketKernels *kernels)
{
    const BucketParameters *parameters = &kernels->parameters;
    Text text = {};

    text_append(&text, "#define PG_TEST_TIMING_BUILT_IN\n#include <pg_test_timing_prelude.h>\n"
                       "static const uint64_t edges[] = {\n");
    for (unsigned i = 0; i < parameters->edge_count; i++)
        text_append(&text, "%" PRIu64 "U,\n", parameters->edges[i]);
    text_append(
        &text,
        "};\n"
        "static ALWAYS_INLINE BucketParameters get_module_parameters(const BucketParameters "
        "*given)\n"
        "{ return (BucketParameters){.shift = %u, .bucket_count = %u, .us_shift = %u,\n"
        "  .tick_shift = %u, .sub_bits = %u, .log_linear_bucket_count = %u, .edge_count = %u,\n"
        "  .edges = edges}; }\n"
        "MODULE_DEFINE_BUILT_IN(%s)\n",
        parameters->shift, parameters->bucket_count, parameters->us_shift, parameters->tick_shift,
        parameters->sub_bits, parameters->log_linear_bucket_count, parameters->edge_count,
        has_tick_input(&kernels->scale) ? "LIST_TICK_IMPLS" : "LIST_NS_IMPLS");
    return text;
}

Path get_module_source_path(const Path *directory, size_t module_index)
{
    return join_path(directory, format_label("module%zu.c", module_index).text);
}

bool write_common_sources(const Path *directory, const BucketKernels *kernels)
{
    return write_headers(directory) &&
           write_text(join_path(directory, SYMBOLS_FILE_NAME),
                      generate_symbols_source(&kernels->scale)) &&
           write_text(get_module_source_path(directory, 0), generate_built_in_source(kernels));
}

bool write_candidate_source(const Path *directory, size_t module_index, const char *display_path,
                            const char *code)
{
    Text text = {};

    /* Clang 23 rejects numeric escapes in #line. "?" is escaped because of trigraphs. */
    text_append(&text, "#include <pg_test_timing_prelude.h>\n#line 1 \"");
    for (const char *cursor = display_path; *cursor != '\0'; cursor++)
        text_append(&text, "%s%c", strchr("\"\\?", *cursor) != nullptr ? "\\" : "", *cursor);
    text_append(&text, "\"\n%s\n\n%s", code + get_byte_order_mark_size(code, strlen(code)),
                candidate_suffix);
    return write_text(get_module_source_path(directory, module_index), text);
}
