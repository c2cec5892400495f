#include "instrumentation/contending_threads.h"
#include "instrumentation/model_table.h"
#include "instrumentation/query_model.h"
#include "instrumentation/wait_model.h"
#include "modes/io/scheduler_delay.h"
#include "platform/affinity.h"
#include "platform/temp_file.h"
#include "suites.h"
#include "util/memory.h"
#include "util/random.h"

#include <errno.h>
#include <unistd.h>

/* Node i has children 2i + 1 and 2i + 2. */
constexpr size_t PLAN_NODE_COUNT = 7;
constexpr uint64_t PLAN_STEP_COUNT = 5000;

static uint64_t sum_counts(const uint64_t *counts, size_t length)
{
    uint64_t sum = 0;

    while (length > 0)
        sum += counts[--length];
    return sum;
}

/* Traverses the plan randomly, with one buffer access per step. Returns the number of steps. */
static uint64_t run_nested_plan(NodeStats *nodes, UsageDesign usage_design)
{
    Random random = {9};
    uint64_t step_count = 0;
    size_t index = 0;

    for (size_t i = 0; i < PLAN_NODE_COUNT; i++)
        nodes[i] = (NodeStats){.usage_design = usage_design};
    node_start(&nodes[0]);
    for (; step_count < PLAN_STEP_COUNT || index > 0; step_count++) {
        const size_t child = 2 * index + 1 + random_generate_bits(&random) % 2;

        current_usage->buffers[random_generate_bits(&random) % BUFFER_COUNTER_COUNT]++;
        current_usage->wal[random_generate_bits(&random) % WAL_COUNTER_COUNT] += 3;
        if (index == 0 || (child < PLAN_NODE_COUNT && random_generate_bits(&random) % 2 == 0)) {
            index = child;
            node_start(&nodes[index]);
        } else {
            node_stop(&nodes[index], 1);
            index = (index - 1) / 2;
        }
    }
    node_stop(&nodes[0], 1);
    for (size_t i = PLAN_NODE_COUNT - 1; i > 0; i--)
        node_finish(&nodes[i], &nodes[(i - 1) / 2]);
    return step_count;
}

START_TEST(test_usage_designs_give_equal_totals)
{
    NodeStats by_difference[PLAN_NODE_COUNT];
    NodeStats by_stack[PLAN_NODE_COUNT];
    const uint64_t step_count = run_nested_plan(by_difference, USAGE_BY_DIFFERENCE);

    run_nested_plan(by_stack, USAGE_BY_STACK);
    for (size_t i = 0; i < PLAN_NODE_COUNT; i++) {
        ck_assert_uint_gt(sum_counts(by_stack[i].usage.wal, WAL_COUNTER_COUNT), 0);
        ck_assert_mem_eq(&by_difference[i].usage, &by_stack[i].usage, sizeof(Usage));
    }
    ck_assert_uint_eq(sum_counts(by_stack[0].usage.buffers, BUFFER_COUNTER_COUNT), step_count);
}
END_TEST

START_TEST(test_query_counts_rows_and_pages)
{
    const size_t page_count = 3 * TABLE_PAGE_COUNT + 1;
    Query *query = query_create(&(NodeStats){.is_timed = true, .usage_design = (UsageDesign)_i});

    query_count_rows(query, ROWS_PER_PAGE);
    query_count_rows(query, (page_count - 1) * ROWS_PER_PAGE);
    const QueryResult result = query_get_result(query);

    ck_assert_uint_eq((size_t)result.count, page_count * ROWS_PER_PAGE);
    ck_assert_double_eq(result.scan.row_count, (double)result.count);
    ck_assert_uint_eq(result.scan.usage.buffers[0], page_count);
    ck_assert_uint_eq(result.aggregate.usage.buffers[0], page_count);
    free(query);
}
END_TEST

START_TEST(test_uninstrumented_query_skips_scan_instrumentation)
{
    Query *query = query_create(nullptr);

    query_count_rows(query, 1000);
    ck_assert_int_eq(query_get_result(query).count, 1000);
    ck_assert(!query_get_result(query).scan.has_run);
    free(query);
}
END_TEST

START_TEST(test_io_model_times_real_reads)
{
    const size_t bytes = 3 * BLOCK_BYTES + 100;
    const int descriptor = open_cached_file(bytes);

    ck_assert_int_ge(descriptor, 0);
    BlockReader reader = block_reader_create(descriptor, 0, bytes, BLOCK_BYTES);
    IoModel model = {&reader};

    run_io_events(&model, 7);
    ck_assert_uint_eq(model.query_ticks, 0);
    model.timing = IO_TIMED;
    run_io_events(&model, 50);
    model.timing = IO_TIMED_WITH_HISTOGRAM;
    run_io_events(&model, 1000);
    ck_assert_uint_eq(sum_counts(model.histogram, IO_HISTOGRAM_BUCKET_COUNT), 1000);
    ck_assert_int_eq(reader.error_number, 0);

    reader.offset = UINT64_C(1) << 30;
    reader.end_offset = UINT64_MAX;
    run_io_events(&model, 1);
    ck_assert_int_eq(reader.error_number, EIO);
    free(reader.buffer);
    close(descriptor);
}
END_TEST

START_TEST(test_model_groups_match_model_table)
{
    const ModelGroupInfo *group = &model_groups[instr_models[_i].group];

    ck_assert((ModelId)_i >= group->first_model && (ModelId)_i <= group->last_model);
}
END_TEST

static const struct {
    double amplification;
    double control_amplification;
    ColdReadEvidence evidence;
} cold_read_cases[] = {
    {1, 0, COLD_READS_CONFIRMED},
    {1.9, 0.3, COLD_READS_CONFIRMED}, /* Part of the control region was evicted. */
    {0, 0, COLD_READS_CACHED},        /* tmpfs counts no reads as I/O. */
    {0.5, 0, COLD_READS_CACHED},
    {1, 1, COLD_READS_CONTROL_COUNTED}, /* OpenZFS 2.2 counts cache hits as I/O. */
    {NAN, NAN, COLD_READS_NOT_COUNTED},
    {1, NAN, COLD_READS_NOT_COUNTED},
};

START_TEST(test_reads_are_cold_only_if_control_is_not)
{
    ck_assert_int_eq(classify_cold_read_evidence(cold_read_cases[_i].amplification,
                                                 cold_read_cases[_i].control_amplification),
                     cold_read_cases[_i].evidence);
}
END_TEST

/* A cache line that is used twice in a batch would be a cache hit on the second access. */
START_TEST(test_counter_batch_uses_each_line_once_or_wraps)
{
    Counters *counters = counters_create();

    increment_cold_counters(counters, 100);
    increment_shared_counters(counters, COUNTER_LINE_COUNT - 100);
    for (size_t i = 0; i < COUNTER_LINE_COUNT; i++)
        ck_assert_uint_eq(counters->lines[i].count, 1);
    ck_assert(!counters_have_wrapped(counters));
    increment_cold_counters(counters, 1);
    ck_assert(counters_have_wrapped(counters));
    counters_evict(counters);
    increment_cold_counters(counters, 2);
    ck_assert_uint_eq(counters->lines[counters->order[0]].count, 3);
    ck_assert_uint_eq(counters->lines[counters->order[2]].count, 1);
    free(counters);
}
END_TEST

START_TEST(test_contending_threads_increment_used_lines)
{
    const CpuList cpus = get_allowed_cpus();
    Counters *counters = counters_create();
    ContendingThreads *threads =
        contending_threads_start(counters, &cpus, cpus.count > 0 ? cpus.numbers[0] : -1);

    increment_contended_counters(threads, 100);
    contending_threads_run_pass(threads);
    const bool has_completed = contending_threads_get_failure(threads).reason == MODEL_SKIP_NONE;
    contending_threads_stop(threads);
    ck_assert(cpus.count > 1 || !has_completed);
    for (size_t i = 0; i < COUNTER_LINE_COUNT && has_completed; i++)
        ck_assert_uint_eq(counters->lines[counters->order[i]].count, i < 100 ? 2 : 0);
    free(counters);
    free(cpus.numbers);
}
END_TEST

#ifdef __linux__ /* Only the Linux affinity mask accepts any CPU number. */
START_TEST(test_contending_thread_reports_pin_error)
{
    Counters *counters = counters_create();
    ContendingThreads *threads =
        contending_threads_start(counters, &(CpuList){(int[]){0, 60000}, 2}, 0);

    ck_assert_int_eq(contending_threads_get_failure(threads).cpu, 60000);
    contending_threads_stop(threads);
    free(counters);
}
END_TEST
#endif

START_TEST(test_wait_totals_match_trace)
{
    WaitState *state = allocate_zeroed(1, sizeof *state);
    uint64_t traced_ns = 0;
    uint64_t total_ns = 0;

    run_timed_waits(state, 80);
    ck_assert_uint_eq(state->totals[0].count, 0);
    state->is_timed = state->is_traced = true;
    run_timed_waits(state, WAIT_RING_SIZE);
    for (const WaitTotals *totals = state->totals; totals < state->totals + WAIT_EVENT_TYPE_COUNT;
         totals++) {
        ck_assert_uint_eq(totals->count, WAIT_RING_SIZE / WAIT_EVENT_TYPE_COUNT);
        ck_assert_uint_eq(sum_counts(totals->histogram, WAIT_HISTOGRAM_BUCKET_COUNT),
                          totals->count);
        total_ns += totals->total_ns;
    }
    for (size_t i = 0; i < WAIT_RING_SIZE; i++) {
        traced_ns += state->ring[i].ns;
        ck_assert_uint_le(state->ring[i].ns,
                          state->totals[state->ring[i].event % WAIT_EVENT_TYPE_COUNT].max_ns);
    }
    ck_assert_uint_eq(traced_ns, total_ns);
    ck_assert_uint_eq(state->current_event, 0);
    free(state);
}
END_TEST

START_TEST(test_wait_ring_wraps)
{
    WaitState *state = allocate_zeroed(1, sizeof *state);

    state->is_timed = state->is_traced = true;
    run_timed_waits(state, 2 * WAIT_RING_SIZE + 5);
    ck_assert_uint_eq(state->ring[4].sequence, 2 * WAIT_RING_SIZE + 4);
    ck_assert_uint_eq(state->ring[5].sequence, WAIT_RING_SIZE + 5);
    free(state);
}
END_TEST

static const struct {
    double operation_us;
    double wait_us;
    long preemption_count;
    IoAccess access;
    bool is_delayed;
} cpu_wait_cases[] = {
    {4000, 3990, 1, ACCESS_CACHED, true}, /* The thread was preempted. */
    {3100, 3000, 0, ACCESS_RANDOM, true}, /* The thread woke while another thread ran. */
    {80, 30, 0, ACCESS_RANDOM, false},    /* The thread woke on an idle CPU. */
    {5e6, 3000, 1, ACCESS_RANDOM, false}, /* The storage device stalled. */
    {90e3, 0, 1, ACCESS_CACHED, true},    /* The thread exceeded a CPU quota. */
    {4000, 0, 0, ACCESS_CACHED, false},   /* The I/O was slow without a CPU wait. */
    {4000, NAN, 1, ACCESS_RANDOM, true},  /* The OS reports only preemption_count. */
    {4000, NAN, 0, ACCESS_RANDOM, false}, {4000, NAN, 1, ACCESS_COMMIT, false},
};

START_TEST(test_io_is_excluded_only_after_long_cpu_wait)
{
    const SchedulerCounts before = {7e9, 40};
    const SchedulerCounts after = {7e9 + 1e3 * cpu_wait_cases[_i].wait_us,
                                   40 + cpu_wait_cases[_i].preemption_count};

    ck_assert_int_eq(is_scheduler_delay(before, after, 1e3 * cpu_wait_cases[_i].operation_us,
                                        cpu_wait_cases[_i].access),
                     cpu_wait_cases[_i].is_delayed);
}
END_TEST

void add_instrumentation_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_io_is_excluded_only_after_long_cpu_wait, 0,
                        (int)ARRAY_LENGTH(cpu_wait_cases));
    tcase_add_test(tests, test_usage_designs_give_equal_totals);
    tcase_add_loop_test(tests, test_query_counts_rows_and_pages, USAGE_BY_DIFFERENCE,
                        USAGE_BY_STACK + 1);
    tcase_add_test(tests, test_uninstrumented_query_skips_scan_instrumentation);
    tcase_add_test(tests, test_io_model_times_real_reads);
    tcase_add_loop_test(tests, test_model_groups_match_model_table, NO_MODEL + 1, FIRST_BASELINE);
    ADD_TABLE_TEST(tests, test_reads_are_cold_only_if_control_is_not, cold_read_cases);
    tcase_add_test(tests, test_counter_batch_uses_each_line_once_or_wraps);
    tcase_add_test(tests, test_contending_threads_increment_used_lines);
#ifdef __linux__
    tcase_add_test(tests, test_contending_thread_reports_pin_error);
#endif
    tcase_add_test(tests, test_wait_totals_match_trace);
    tcase_add_test(tests, test_wait_ring_wraps);
}
