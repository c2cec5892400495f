#include "bucket.h"

#include "diagnostics/bucket_rules.h"
#include "diagnostics/diagnostics.h"
#include "modes/buckets/assembly_listing.h"
#include "modes/buckets/buckets_results.h"
#include "modes/buckets/compiler_command.h"
#include "suites.h"
#include "util/random.h"

#include <assert.h>

static const unsigned bucket_counts[] = {1, 2, 12, 16, 32, 53, 54, 64, 65};

static unsigned compute_expected_bucket(uint64_t value, unsigned shift, unsigned buckets)
{
    unsigned bucket = 0;

    while (bucket + 1 < buckets && shift + bucket < 64 && value >= UINT64_C(1) << (shift + bucket))
        bucket++;
    return bucket;
}

static void check_all_functions(uint64_t ns, unsigned shift, unsigned buckets, bool has_lzcnt)
{
    const unsigned expected = compute_expected_bucket(ns, shift, buckets);
    const unsigned reachable_count = MIN_OF(buckets, 65 - shift);
    uint64_t edges[65];

    assert(buckets >= 1);
    for (unsigned i = 0; i < reachable_count; i++)
        edges[i] = bucket_lower_edge(i, shift, 0);
    const unsigned results[] = {
        bucket_clz(ns, shift, buckets),
        bucket_leftmost_one_pos(ns, shift, buckets),
        bucket_leftmost_one_pos_guarded(ns, shift, buckets),
        bucket_shift_loop(ns, shift, buckets),
        bucket_shift_loop_plain(ns, shift, buckets),
        bucket_byte_table(ns, shift, buckets),
        bucket_float_exponent(ns, shift, buckets),
        bucket_binary_search(ns, edges, reachable_count),
        bucket_log_linear(ns, shift, 0, buckets),
        shift >= 1 ? bucket_clz_ticks(ns, shift, buckets) : expected,
#ifdef BUCKET_HAS_LZCNT
        has_lzcnt ? bucket_lzcnt(ns, shift, buckets) : expected,
#endif
    };
    (void)has_lzcnt;

    /*
     * Check's assertions are slow even when they pass, so ck_abort_msg is called only on failure.
     */
    for (size_t i = 0; i < ARRAY_LENGTH(results); i++)
        if (results[i] != expected)
            ck_abort_msg("function %zu: %ju, shift %u, %u buckets", i, (uintmax_t)ns, shift,
                         buckets);
    if (bucket_clz_us(ns, shift, buckets) != compute_expected_bucket(ns / 1000, shift, buckets))
        ck_abort_msg("clz_us: %ju, shift %u, %u buckets", (uintmax_t)ns, shift, buckets);
}

START_TEST(test_every_function_matches_definition)
{
    const bool has_lzcnt = read_cpu_info().has_lzcnt;
    Random random = {11};

    for (unsigned shift = 0; shift < 64; shift++) {
        /* offset takes the values -1, 0 and 1. */
        for (uint64_t offset = UINT64_MAX; offset != 2; offset++) {
            check_all_functions(offset, shift, bucket_counts[_i], has_lzcnt);
            for (unsigned bit = 0; bit < 64; bit++) {
                check_all_functions((UINT64_C(1) << bit) + offset, shift, bucket_counts[_i],
                                    has_lzcnt);
                check_all_functions((UINT64_C(1000) << bit) + offset, shift, bucket_counts[_i],
                                    has_lzcnt);
            }
        }
        for (unsigned i = 0; i < 256; i++)
            check_all_functions(random_generate_bits(&random) >> i % 64, shift, bucket_counts[_i],
                                has_lzcnt);
    }
}
END_TEST

START_TEST(test_log_linear_buckets_begin_at_lower_edges)
{
    const unsigned sub_bits = (unsigned)_i;

    for (unsigned shift = 0; shift <= 20; shift += 10) {
        const unsigned last = bucket_log_linear(UINT64_MAX, shift, sub_bits, UINT32_MAX);

        ck_assert_uint_eq(last + 1, (65 - shift - sub_bits) << sub_bits);
        ck_assert_uint_eq(bucket_lower_edge(last + 1, shift, sub_bits), UINT64_MAX);
        for (unsigned i = 1; i <= last; i++) {
            const uint64_t edge = bucket_lower_edge(i, shift, sub_bits);
            const uint64_t width = edge - bucket_lower_edge(i - 1, shift, sub_bits);

            if (bucket_log_linear(edge, shift, sub_bits, UINT32_MAX) != i ||
                bucket_log_linear(edge - 1, shift, sub_bits, UINT32_MAX) != i - 1 ||
                width > MAX_OF(edge >> sub_bits, UINT64_C(1) << shift))
                ck_abort_msg("bucket %u, shift %u", i, shift);
        }
    }
}
END_TEST

static uint64_t get_truncated_index(uint64_t ns, const BucketParameters *parameters)
{
    return bucket_clz((uint32_t)ns, parameters->shift, parameters->bucket_count);
}

START_TEST(test_wrong_built_in_function_fails)
{
    const CpuInfo cpu = read_cpu_info();
    BucketKernels *kernels = bucket_kernels_create(DEFAULT_LAYOUT, (TickScale){}, &cpu);
    BucketVerification verification = verify_named_layouts(&cpu);
    Report report = {.host.is_optimised = true};

    ck_assert_uint_gt(verification.value_count, 0);
    diagnose_build(&report, &verification, SEVERITY_WARN);
    ck_assert_uint_eq(report.findings.count, 0);
    bucket_kernels_find_impl(kernels, "byte_table")->get_index = get_truncated_index;
    verify_bucket_functions(kernels, &verification);
    diagnose_build(&report, &verification, SEVERITY_WARN);
    ck_assert_uint_eq(report.findings.count, 1);
    ck_assert_int_eq(report.findings.items[0].id, FINDING_bucket_mismatch);
    ck_assert_int_eq(report.findings.items[0].severity, SEVERITY_FAIL);
    ASSERT_CONTAINS(report.findings.items[0].message.text, "byte_table");
    report_free(&report);
    free(kernels);
}
END_TEST

static int64_t read_constant_clock(void)
{
    return 0;
}

static void check_loops_record(const Layout *layout, TickScale scale)
{
    const CpuInfo cpu = read_cpu_info();
    BucketKernels *kernels = bucket_kernels_create(layout, scale, &cpu);
    const uint64_t values[] = {1000000, 1000000, 1000000, 5};

    for (size_t i = 1; i < kernels->impl_count; i++) {
        const BucketImpl *impl = &kernels->impls[i];
        uint64_t counts[MAX_LAYOUT_BUCKETS] = {};
        BucketLoopState state = {&kernels->parameters, counts, read_constant_clock, values,
                                 ARRAY_LENGTH(values)};

        impl->loops[MODE_RECORD](&state, ARRAY_LENGTH(values));
        impl->loops[LOOP_AFTER_READS](&state, ARRAY_LENGTH(values));
        ck_assert_uint_eq(counts[impl->get_index(values[0], state.parameters)], 6);
    }
    free(kernels);
}

START_TEST(test_timed_loops_increment_counters)
{
    check_loops_record(&named_layouts[_i], (TickScale){});
    check_loops_record(&named_layouts[_i], tick_scale_create(2500000));
}
END_TEST

static const char *const extreme_layouts[] = {
    "1ns,65",       "1100s,2",     "1ns,2,7",  "1us,4096,7", "1ns",
    "1ms,2.5ms,1h", "9e9s,9.2e9s", "8us,12,1", "fio",        "pg_stat_io_histogram_v1"};

static void check_layout_functions(const Layout *layout, TickScale scale)
{
    const CpuInfo cpu = read_cpu_info();
    BucketKernels *kernels = bucket_kernels_create(layout, scale, &cpu);
    const IntegerList inputs = generate_edge_cases(kernels);
    BucketVerification verification = {};

    verify_bucket_functions(kernels, &verification);
    ck_assert_msg(verification.mismatch_count == 0, "%s", verification.first_mismatch.text);
    ck_assert(impl_matches_layout(bucket_kernels_find_impl(kernels, get_default_impl_name(layout)),
                                  layout));
    FOR_EACH (input, &inputs) {
        const unsigned expected = compute_reference_bucket(kernels, REFERENCE_LAYOUT, *input);

        for (size_t i = 0; i < kernels->impl_count; i++)
            if (impl_matches_layout(&kernels->impls[i], layout) &&
                kernels->impls[i].get_index(*input, &kernels->parameters) != expected)
                ck_abort_msg("%s at %ju", kernels->impls[i].name, (uintmax_t)*input);
    }
    free(inputs.items);
    free(kernels);
}

START_TEST(test_matching_functions_implement_layout)
{
    Layout layout;
    Message error;

    ck_assert_msg(layout_parse(extreme_layouts[_i], &layout, &error), "%s", error.text);
    check_layout_functions(&layout, (TickScale){});
    check_layout_functions(&layout, tick_scale_create(24000));
    check_layout_functions(&layout, tick_scale_create(2500000));
}
END_TEST

static const struct {
    double khz;
    uint64_t scale;
    uint64_t ns_per_billion_ticks;
    unsigned tick_shift; /* The expected shift for a first bucket edge near 2^13 ns. */
    double first_edge_ns;
} tick_cases[] = {
    {2500000.9, 6553, 399963378, 14, 6553.6},
    {3000000, 5461, 333312988, 15, 10922.67},
    {1000000, 16384, 1000000000, 13, 8192},
    {24000, 682666, 41666625976, 8, 10666.67},
};

START_TEST(test_tick_scale_matches_postgres)
{
    const TickScale scale = tick_scale_create(tick_cases[_i].khz);
    const unsigned tick_shift = select_tick_shift(&scale, 13);

    ck_assert_uint_eq(scale.conversion.scale, tick_cases[_i].scale);
    ck_assert_uint_eq(convert_input_to_ns(&scale, 1000000000), tick_cases[_i].ns_per_billion_ticks);
    ck_assert_uint_le(convert_input_to_ns(&scale, get_max_input(&scale)), INT64_MAX);
    ck_assert_uint_eq(tick_shift, tick_cases[_i].tick_shift);
    ck_assert_double_eq_tol(get_raw_tick_edge_ns(&scale, tick_shift, 1),
                            tick_cases[_i].first_edge_ns, 0.01);
}
END_TEST

START_TEST(test_tick_conversion_round_trips)
{
    const TickScale scale = tick_scale_create(tick_cases[_i].khz);
    Random random = {5};

    for (unsigned i = 0; i < 10000; i++) {
        const uint64_t ticks = (random_generate_bits(&random) >> i % 64) % get_max_input(&scale);
        const uint64_t ns = convert_input_to_ns(&scale, ticks);
        const uint64_t first = convert_ns_to_input(&scale, ns);

        if (bucket_convert_ticks(ticks, scale.conversion.scale, scale.conversion.max_ticks) != ns ||
            convert_input_to_ns(&scale, first) != ns ||
            (first > 0 && convert_input_to_ns(&scale, first - 1) >= ns))
            ck_abort_msg("%ju ticks", (uintmax_t)ticks);
    }
}
END_TEST

/*
 * A function's synthetic costs: loop_ns in a loop, and added_ns after clock reads of 50 ns. For
 * clz, loop_ns is 1 and added_ns is 2.
 */
typedef struct {
    double loop_ns;
    double added_ns;
} SyntheticCost;

static const struct {
    SyntheticCost shift_loop;
    SyntheticCost lzcnt;
    const char *best_portable;
    const char *best_here;
    FunctionRank shift_loop_rank;
    bool is_spread_minor;
} ranking_cases[] = {
    {{3, 15}, {1, 2}, "clz", "clz", RANK_SLOWER, false},
    {{3, 4}, {0.6, 1.5}, "clz", "lzcnt", RANK_SLOWER, true},
    {{1.67, 2.2}, {0.99, 2}, "clz", "clz", RANK_SLOWER_IN_LOOP, true},
    /*
     * Table order determines the ranking only if neither loop_ns nor added_ns differs
     * significantly.
     */
    {{0.97, 1.8}, {0.9, 2}, "clz", "lzcnt", RANK_TIE, true},
    {{0.81, 2.1}, {0.9, 2}, "shift_loop", "shift_loop", RANK_BEST, true},
    /* Relative to clz, shift_loop saves less in loop_ns than it adds in added_ns. */
    {{0.9, 2.5}, {1, 2}, "clz", "clz", RANK_TIE, true},
    /* If loop_ns and added_ns rank the functions differently, added_ns takes precedence. */
    {{1.5, 0.7}, {0.6, 2}, "shift_loop", "shift_loop", RANK_BEST, true},
    {{0.5, 19}, {0.6, 5}, "clz", "clz", RANK_SLOWER, false},
};

static Estimate create_estimate(double value, double error)
{
    return (Estimate){value, value - error, value + error, true};
}

static void add_synthetic_function(BuildResult *build, const char *name, bool implements_layout,
                                   SyntheticCost cost)
{
    *LIST_APPEND(&build->functions) =
        (FunctionResult){.name = name,
                         .role = get_impl_role(name),
                         .implements_layout = implements_layout,
                         .loop_ns = create_estimate(cost.loop_ns, 0.002),
                         .ratio_to_clz = create_estimate(cost.loop_ns, 0.002),
                         .after_reads_ns = create_estimate(50 + cost.added_ns, 0.1),
                         .added_ns = create_estimate(cost.added_ns, 0.1)};
}

static BucketResults create_synthetic_results(SyntheticCost shift_loop, SyntheticCost lzcnt)
{
    BucketResults results = {
        .clock_name = "system", .is_timed = true, .conversion_ns = NO_ESTIMATE};
    BuildResult *build = LIST_APPEND(&results.builds);

    *build = (BuildResult){.title = {"cc 1.0"}, .is_optimised = true};
    add_synthetic_function(build, "baseline", false, (SyntheticCost){0.2, 0});
    add_synthetic_function(build, "clz", true, (SyntheticCost){1, 2});
    add_synthetic_function(build, "leftmost_one_pos", true, (SyntheticCost){1, 2});
    add_synthetic_function(build, "shift_loop", true, shift_loop);
    add_synthetic_function(build, "lzcnt", true, lzcnt);
    add_synthetic_function(build, "binary_search", true, (SyntheticCost){9, 40});
    add_synthetic_function(build, "clz_us", false, (SyntheticCost){0.3, 0.1});
    return results;
}

START_TEST(test_ranking_selects_cheapest_function)
{
    Layout layout = *DEFAULT_LAYOUT;
    const Options options = {.layout_request.layouts = {&layout, 1}};
    BucketResults results =
        create_synthetic_results(ranking_cases[_i].shift_loop, ranking_cases[_i].lzcnt);
    BuildResult *build = results.builds.items;

    rank_build_functions(build, true);
    assert_strings_equal(build->best_portable->name, ranking_cases[_i].best_portable);
    assert_strings_equal(build->best_on_this_cpu->name, ranking_cases[_i].best_here);
    ck_assert_int_eq(find_function(build, "shift_loop")->rank, ranking_cases[_i].shift_loop_rank);

    add_bucket_conclusions(&results, &options);
    const char *answer = results.conclusions.items[0].text.text;
    ASSERT_CONTAINS(answer, "needs no new helper");
    ck_assert_ptr_null(strstr(answer, "binary_search"));
    ck_assert_int_eq(strstr(answer, "matters little") != nullptr,
                     ranking_cases[_i].is_spread_minor);
    ck_assert_int_eq(strstr(answer, "code to paste uses clz") != nullptr,
                     strcmp(ranking_cases[_i].best_portable, "clz") != 0);

    /* The generated code is for the recommended layout, which may need another function. */
    results.advice = &(LayoutAdvice){.layout = named_layouts[LAYOUT_pg_stat_io_histogram_v1]};
    results.conclusions.count = 0;
    add_bucket_conclusions(&results, &options);
    ck_assert_ptr_null(strstr(results.conclusions.items[0].text.text, "code to paste"));
    results.advice = nullptr;
    bucket_results_free(&results);
}
END_TEST

START_TEST(test_same_instructions_tie_despite_noise)
{
    Layout layout = *DEFAULT_LAYOUT;
    BucketResults results =
        create_synthetic_results((SyntheticCost){0.5, 0}, (SyntheticCost){1, 2});
    BuildResult *build = results.builds.items;

    build->functions.items[1].assembly = strdup("    ret\n");
    build->functions.items[3].assembly = strdup("    ret\n");
    rank_build_functions(build, true);
    assert_strings_equal(build->best_portable->name, "clz");
    ck_assert_int_eq(find_function(build, "shift_loop")->rank, RANK_TIE);
    add_bucket_conclusions(&results, &(Options){.layout_request.layouts = {&layout, 1}});
    assert_strings_equal(results.conclusions.items[results.conclusions.count - 1].text.text,
                         "With cc 1.0, shift_loop compiles to the same instructions as clz.");
    bucket_results_free(&results);
}
END_TEST

START_TEST(test_differing_control_is_noisy)
{
    Findings findings = {};

    diagnose_control(&findings, create_estimate(1.01, 0.002), "");
    ck_assert_uint_eq(findings.count, 0);
    diagnose_control(&findings, create_estimate(1.08, 0.002), "");
    ck_assert_uint_eq(findings.count, 1);
    ck_assert_int_eq(findings.items[0].id, FINDING_noisy);
    free(findings.items);
}
END_TEST

static const struct {
    const char *assembly;
    const char *expected; /* The expected listing of function f, or NULL if f has no code. */
} listing_cases[] = {
    /* ELF assembly with comments, directives, unused labels, a cold section and trailing data. */
    {"g:\n\tnop\nf:\n.LFB3:\n\t.cfi_startproc\n.L7:\n#APP\n# 9 \"/home/user/a.c\" 1\n\tshrq\t%rdi\n"
     "\tjne\t.L7\n\tja\t.L9\n\tret\nf.cold:\n.L9:\n\tmovsd\t.LC0(%rip), %xmm0\n\t.size\tf, .-f\n"
     ".LC0:\n\t.long\t1\nff:\n\tud2\n",
     ".L1:\n    shrq    %rdi\n    jne     .L1\n    ja      .L2\n    ret\n.L2:\n"
     "    movsd   .L3(%rip), %xmm0\n"},
    /* Mach-O assembly with CRLF line endings. */
    {"_f:\r\n; %bb.0:\r\n\tcbz\tx0, LBB0_2\r\nLBB0_2:\r\n\tret\r\n",
     "    cbz     x0, .L1\n.L1:\n    ret\n"},
    /* The listing includes a called function, but no data. */
    {"helper:\n\tleaq\ttable(%rip), %rax\n\tjmp\thelper\nf:\n\tjmp\thelper\ntable:\n\t.quad\t0",
     "    jmp     helper\nhelper:\n    leaq    table(%rip), %rax\n    jmp     helper\n"},
    {"ff:\n\tret\nf:\n\t.quad\t0\n", nullptr},
    {"", nullptr},
};

START_TEST(test_listing_has_only_instructions)
{
    char *listing = extract_function_listing(listing_cases[_i].assembly, "f");

    ck_assert_pstr_eq(listing, listing_cases[_i].expected);
    free(listing);
}
END_TEST

static const struct {
    const char *option;
    size_t argument_count; /* The expected argument count, or 0 if option is rejected. */
    const char *expected;  /* The command's description, or a substring of the error message. */
} command_cases[] = {
    {"clang", 2, "clang -O2"},
    {" /home/alice/bin/gcc  -O3 -march=native -std=c11 ", 4, "gcc -O3 -march=native -std=c11"},
    {"env HOME=/home/alice ccache gcc -I /home/alice -DWHO=alice -fplugin=/home/alice/p.so", 9,
     "env ccache gcc -O2"},
    {"'my cc' \"-DA=$(id) 'b'\" -DC=\\; -O1", 4, "my cc -O1"},
    {"cc -fsanitize=address -fno-sanitize=all", 4, "cc -fsanitize=address -fno-sanitize=all -O2"},
    {"cc -fsanitize=undefined", 0, "remove -fsanitize=undefined from --compiler"},
    {"cc --coverage", 0, "remove --coverage"},
    {"cc '-O2", 0, "unterminated quote"},
    {" ", 0, "must begin with a compiler"},
    {"-O2", 0, "must begin with a compiler"},
};

START_TEST(test_compiler_command_is_parsed_or_rejected)
{
    CompilerCommand command;
    Message error = {""};
    const bool is_valid = compiler_command_parse(command_cases[_i].option, &command, &error);

    ck_assert_uint_eq(is_valid ? command.arguments.count : 0, command_cases[_i].argument_count);
    if (is_valid)
        assert_strings_equal(command.description.text, command_cases[_i].expected);
    else
        ASSERT_CONTAINS(error.text, command_cases[_i].expected);
    compiler_command_free(&command);
}
END_TEST

void add_bucket_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_every_function_matches_definition, bucket_counts);
    tcase_add_loop_test(tests, test_log_linear_buckets_begin_at_lower_edges, 0, 9);
    tcase_add_test(tests, test_wrong_built_in_function_fails);
    ADD_TABLE_TEST(tests, test_timed_loops_increment_counters, named_layouts);
    ADD_TABLE_TEST(tests, test_matching_functions_implement_layout, extreme_layouts);
    ADD_TABLE_TEST(tests, test_tick_scale_matches_postgres, tick_cases);
    ADD_TABLE_TEST(tests, test_tick_conversion_round_trips, tick_cases);
    ADD_TABLE_TEST(tests, test_ranking_selects_cheapest_function, ranking_cases);
    tcase_add_test(tests, test_same_instructions_tie_despite_noise);
    tcase_add_test(tests, test_differing_control_is_noisy);
    ADD_TABLE_TEST(tests, test_listing_has_only_instructions, listing_cases);
    ADD_TABLE_TEST(tests, test_compiler_command_is_parsed_or_rejected, command_cases);
}
