#include "histogram/code_generator.h"

#include <inttypes.h>
#include <string.h>

/* Text reports indent code by four columns. */
constexpr int MAX_CODE_COLUMNS = TEXT_COLUMNS - 4;

static const struct {
    const char *includes;
    const char *uint64_type;
    const char *highest_bit_prefix; /* The code that precedes the operand. */
    const char *highest_bit_suffix;
    const char *conversion_declarations;
    const char *conversion_statements; /* The statements that compute ns from ticks. */
} styles[CODE_STYLE_COUNT] = {
    [CODE_PLAIN] = {"#include <stdint.h>\n", "uint64_t", "(63 ^ (unsigned)__builtin_clzll(", "))",
                    "extern uint64_t ticks_per_ns_scaled; /* (1000000ULL << 14) / kHz */\n",
                    "    uint64_t ns = (ticks >> 14) * ticks_per_ns_scaled +\n"
                    "                  ((ticks & 16383) * ticks_per_ns_scaled >> 14);\n"},
    [CODE_POSTGRES] = {"#include \"postgres.h\"\n#include \"port/pg_bitutils.h\"\n", "uint64",
                       "pg_leftmost_one_pos64(", ")", "#include \"portability/instr_time.h\"\n",
                       "    instr_time duration = {.ticks = (int64) ticks};\n"
                       "    uint64 ns = (uint64) INSTR_TIME_GET_NANOSEC(duration);\n"},
};

static void append_signature(Text *code, CodeStyle style, const char *declarations,
                             const char *parameter)
{
    text_append(code, "%s%sstatic inline unsigned bucket(%s %s)\n{\n", styles[style].includes,
                declarations, styles[style].uint64_type, parameter);
}

static void append_binary_search(Text *code, const Layout *layout, CodeStyle style)
{
    text_append(code, "    static const %s edges[] = {0", styles[style].uint64_type);
    for (unsigned i = 1; i < layout->bucket_count; i++) {
        const Label edge = format_label("%" PRIu64 "%s", layout->explicit_edges[i],
                                        layout->explicit_edges[i] > INT64_MAX ? "U" : "");
        const int end_column = text_get_column(code) + (int)(strlen(edge.text) + strlen(", };"));

        text_append(code, ",%s%s", end_column <= MAX_CODE_COLUMNS ? " " : "\n        ", edge.text);
    }
    text_append(code,
                "};\n"
                "    unsigned i = 0;\n"
                "    for (unsigned count = %u; count > 1; count -= count / 2)\n"
                "        i = edges[i + count / 2] <= ns ? i + count / 2 : i;\n"
                "    return i;\n",
                layout->bucket_count);
}

/* Returns an expression for the position of the highest set bit of operand | mask. */
static Label format_highest_bit(CodeStyle style, const char *operand, uint64_t mask)
{
    return format_label("%s%s | %" PRIu64 "%s", styles[style].highest_bit_prefix, operand, mask,
                        styles[style].highest_bit_suffix);
}

static void append_bit_scan(Text *code, CodeStyle style, const char *operand, unsigned shift,
                            unsigned sub_bits, unsigned bucket_count)
{
    if (sub_bits > 0)
        text_append(code,
                    "    unsigned w = %s - %u;\n"
                    "    unsigned i = ((w - %u) << %u) + (unsigned)(%s >> w);\n",
                    format_highest_bit(style, operand, UINT64_C(1) << (shift + sub_bits)).text,
                    sub_bits, shift, sub_bits, operand);
    else if (shift == 0)
        text_append(code, "    unsigned i = %s + (%s != 0);\n",
                    format_highest_bit(style, operand, 1).text, operand);
    else
        text_append(code, "    unsigned i = %s - %u;\n",
                    format_highest_bit(style, operand, (UINT64_C(1) << shift) - 1).text, shift - 1);
    if (style == CODE_POSTGRES)
        text_append(code, "    return Min(i, %u);\n", bucket_count - 1);
    else
        text_append(code, "    return i < %u ? i : %u;\n", bucket_count - 1, bucket_count - 1);
}

char *generate_bucket_code(const Layout *layout, const TickScale *scale, CodeStyle style)
{
    Text code = {};

    if (has_tick_input(scale)) {
        append_signature(&code, style, styles[style].conversion_declarations, "ticks");
        text_append(&code, "%s", styles[style].conversion_statements);
    } else {
        append_signature(&code, style, "", "ns");
    }
    if (layout->has_explicit_edges)
        append_binary_search(&code, layout, style);
    else
        append_bit_scan(&code, style, layout->uses_whole_us ? "ns / 1000" : "ns", layout->shift,
                        layout->sub_bits, layout->bucket_count);
    text_append(&code, "}\n");
    return code.data;
}

char *generate_raw_tick_code(RawTickLayout layout, const TickScale *scale, CodeStyle style)
{
    const Label comment = format_label(
        "/* The first edge is 2^%u ticks, which is %s at %" PRIu64 " kHz. */\n", layout.shift,
        format_layout_limit(get_raw_tick_edge_ns(scale, layout.shift, 1)).text, scale->khz);
    Text code = {};

    append_signature(&code, style, comment.text, "ticks");
    append_bit_scan(&code, style, "ticks", layout.shift, 0, layout.bucket_count);
    text_append(&code, "}\n");
    return code.data;
}
