// Reference measurements with Google Benchmark, and a comparison of bucket.h with HdrHistogram_c.
#include "bucket.h"

#include <benchmark/benchmark.h>
#include <cmath>
#include <ctime>
#include <random>
#include <vector>
#if __has_include(<hdr/hdr_histogram.h>)
#include <hdr/hdr_histogram.h>
#define HAS_HDR 1
#endif

namespace
{

constexpr int64_t READS_PER_BATCH = 1024;

int64_t read_system_ns()
{
    timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

template <typename Read> void measure_bare_read(benchmark::State &state, Read read)
{
    while (state.KeepRunningBatch(READS_PER_BATCH))
        for (int64_t i = 0; i < READS_PER_BATCH; i++)
            benchmark::DoNotOptimize(read());
}

BENCHMARK_CAPTURE(measure_bare_read, system, [] { return read_system_ns(); })->Name("bare/system");

#ifdef __x86_64__
uint64_t read_rdtscp()
{
    unsigned cpu;

    return __builtin_ia32_rdtscp(&cpu);
}

BENCHMARK_CAPTURE(measure_bare_read, rdtscp, [] { return read_rdtscp(); })->Name("bare/rdtscp");
BENCHMARK_CAPTURE(measure_bare_read, rdtsc, [] {
    return __builtin_ia32_rdtsc();
})->Name("bare/rdtsc");

struct ClockPair {
    int64_t ns;
    uint64_t ticks;
};

// Returns the TSC reading, out of 1000, with the smallest gap between the system clock readings
// before and after it, paired with their midpoint.
ClockPair read_clock_pair()
{
    ClockPair best = {};
    int64_t min_gap = INT64_MAX;

    for (int i = 0; i < 1000; i++) {
        const int64_t before = read_system_ns();
        const uint64_t ticks = read_rdtscp();
        const int64_t gap = read_system_ns() - before;

        if (gap < min_gap) {
            min_gap = gap;
            best = {before + gap / 2, ticks};
        }
    }
    return best;
}

void measure_tsc_frequency(benchmark::State &state)
{
    const timespec sleep_duration = {2, 0};
    const ClockPair start = read_clock_pair();

    while (state.KeepRunning())
        nanosleep(&sleep_duration, nullptr);

    const ClockPair end = read_clock_pair();
    state.counters["khz"] = 1e6 * double(end.ticks - start.ticks) / double(end.ns - start.ns);
}

BENCHMARK(measure_tsc_frequency)->Name("tsc_frequency")->Iterations(1);
#endif

// Calls callback on 2^17 values from 2^9 to 2^28, distributed like --bucket-bench's log_uniform.
template <typename Callback> void iterate_latencies(benchmark::State &state, Callback callback)
{
    std::mt19937_64 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): reproducible input
    std::uniform_real_distribution<double> exponent(9, 28);
    std::vector<uint64_t> values(size_t{1} << 17);

    for (uint64_t &value : values)
        value = uint64_t(std::exp2(exponent(random)));
    while (state.KeepRunningBatch(int64_t(values.size())))
        for (const uint64_t value : values)
            callback(value);
}

void measure_clz_cell(benchmark::State &state)
{
    iterate_latencies(state, [](uint64_t ns) { benchmark::DoNotOptimize(bucket_clz(ns, 13, 16)); });
}

BENCHMARK(measure_clz_cell)->Name("clz_cell");

// HdrHistogram with 2 significant digits has 128 buckets per power of two. Both histograms cover
// 2^40 ns.
constexpr unsigned SUB_BITS = 7;
constexpr unsigned RANGE_BITS = 40;
constexpr unsigned BUCKET_COUNT = (RANGE_BITS - SUB_BITS + 1) << SUB_BITS;

void record_log_linear(benchmark::State &state)
{
    std::vector<uint64_t> counts(BUCKET_COUNT);

    iterate_latencies(state, [buckets = counts.data()](uint64_t ns) {
        buckets[bucket_log_linear(ns, 0, SUB_BITS, BUCKET_COUNT)]++;
        benchmark::ClobberMemory();
    });
    benchmark::DoNotOptimize(counts.data());
}

BENCHMARK(record_log_linear);

#ifdef HAS_HDR
void record_hdr(benchmark::State &state)
{
    hdr_histogram *histogram = nullptr;

    if (hdr_init(1, int64_t{1} << RANGE_BITS, 2, &histogram) != 0)
        return state.SkipWithError("hdr_init failed");
    iterate_latencies(state,
                      [histogram](uint64_t ns) { hdr_record_value(histogram, int64_t(ns)); });
    hdr_close(histogram);
}

BENCHMARK(record_hdr);
#endif

} // namespace

BENCHMARK_MAIN();
