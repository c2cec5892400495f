#include "faults.h"

#include "world.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

static _Atomic int64_t latest_elapsed;

static bool is_rule_applicable(const Rule *rule, FakeClock clock, int64_t elapsed)
{
    return (rule->clocks & clock) && elapsed >= rule->at &&
           (rule->cpu < 0 || rule->cpu == world_get_cpu());
}

static int64_t count_due_occurrences(const Rule *rule, int64_t elapsed)
{
    const int64_t duration = (elapsed < rule->until ? elapsed : rule->until) - rule->at;

    return rule->every > 0 ? duration / rule->every + 1 : 1;
}

static bool consume_due_occurrence(Rule *rule, int64_t elapsed)
{
    const int64_t due_count = count_due_occurrences(rule, elapsed);

    return rule->occurrence_count < due_count &&
           atomic_exchange(&rule->occurrence_count, due_count) < due_count;
}

constexpr int FAILED_CALL_NS = 40;

/* Applies the effects of rule that precede a read. Returns false if rule makes the read fail. */
static bool apply_rule_before_read(Rule *rule, int64_t elapsed, bool *by_syscall)
{
    if (rule->kind == RULE_TRAP)
        raise((int)rule->size);
    if ((rule->kind == RULE_SLOW && elapsed < rule->until) ||
        (rule->kind == RULE_PAUSE && consume_due_occurrence(rule, elapsed)))
        world_advance_time(rule->size);
    if (rule->kind == RULE_JITTER)
        world_advance_time(
            (int64_t)(((uint64_t)++rule->occurrence_count * UINT64_C(0x9E3779B97F4A7C15) >> 32) %
                      (uint64_t)rule->size));
    if (rule->kind == RULE_ERROR)
        world_advance_time(FAILED_CALL_NS);
    *by_syscall = *by_syscall || rule->kind == RULE_SYSCALL;
    return rule->kind != RULE_ERROR;
}

/* Returns the clock's first reading since the rule became active. */
static int64_t get_frozen_reading(clockid_t id, FakeClock clock, int64_t ns)
{
    static _Atomic int64_t held[2][16];
    _Atomic int64_t *slot = &held[clock >= FAKE_RDTSCP][id % 16];
    int64_t earlier = 0;

    return atomic_compare_exchange_strong(slot, &earlier, ns) ? ns : earlier;
}

static int64_t apply_rule_to_reading(Rule *rule, FakeClock clock, int64_t ns, int64_t elapsed,
                                     int64_t as_of)
{
    const int64_t duration = (as_of < rule->until ? as_of : rule->until) - rule->at;

    switch (rule->kind) {
    case RULE_STEP:
        return ns + rule->size * count_due_occurrences(rule, elapsed);
    case RULE_SUSPEND:
        return clock & (FAKE_BOOTTIME | FAKE_WALL | FAKE_RDTSCP | FAKE_RDTSC) ? ns + rule->size
                                                                              : ns;
    case RULE_GLITCH:
        return consume_due_occurrence(rule, elapsed) ? ns + rule->size : ns;
    case RULE_RATE:
        return duration > 0 ? ns + duration * rule->size / 1000000 : ns;
    case RULE_COARSE:
        return ns - ns % rule->size;
    default:
        return ns;
    }
}

bool read_with_faults(FakeClock clock, clockid_t id, int64_t *ns)
{
    Rule *const first = get_script()->rules;
    Rule *const end = first + get_script()->count;
    const int64_t elapsed = atomic_load_explicit(&latest_elapsed, memory_order_relaxed);
    bool by_syscall = clock == FAKE_SYSCALL;
    BaseReading reading;

    for (Rule *rule = first; rule < end; rule++) {
        if (is_rule_applicable(rule, clock, elapsed) &&
            !apply_rule_before_read(rule, elapsed, &by_syscall)) {
            errno = EPERM;
            return false;
        }
    }
    if (!world_read(id, by_syscall, &reading))
        return false;
    /* latest_elapsed is updated rarely, to avoid contention, but immediately when a rule starts. */
    bool is_stale = reading.elapsed - elapsed > 100000;
    for (Rule *rule = first; rule < end; rule++)
        is_stale = is_stale || (elapsed < rule->at && rule->at <= reading.elapsed);
    if (is_stale)
        atomic_store_explicit(&latest_elapsed, reading.elapsed, memory_order_relaxed);
    *ns = reading.ns;
    for (Rule *rule = first; rule < end; rule++)
        if (is_rule_applicable(rule, clock, reading.elapsed))
            *ns = rule->kind == RULE_FREEZE
                      ? get_frozen_reading(id, clock, *ns)
                      : apply_rule_to_reading(rule, clock, *ns, reading.elapsed, reading.as_of);
    return true;
}

const Rule *find_active_rule(RuleKind kind)
{
    const Rule *rule = find_rule(kind);

    return rule != nullptr && latest_elapsed >= rule->at ? rule : nullptr;
}
