#include "modes/session.h"

#include "platform/affinity.h"
#include "platform/host.h"

#include <stdlib.h>

Session *session_open(const Options *options, const Report *report, Message *error)
{
    /*
     * The affinity mask is read before pinning, because the cross-CPU test covers every allowed
     * CPU.
     */
    CpuList cpus = get_allowed_cpus();
    const char *pin_error = options->cpu >= 0 ? pin_thread_to_cpu(options->cpu) : nullptr;

    if (pin_error != nullptr) {
        free(cpus.numbers);
        set_error(error, "could not move to CPU %d for --cpu: %s", options->cpu, pin_error);
        return nullptr;
    }
    Session *session = allocate_zeroed(1, sizeof *session);

    cpu_list_move_to_front(&cpus, options->cpu);
    session->bench = (BenchContext){
        .clocks = &session->clocks, .cpus = cpus, .can_change_cpu = options->cpu < 0};
    event_log_attach(&session->event_log, &session->clocks);
    clock_context_open(&session->clocks, options->clock_selection);
    event_log_start(&session->event_log, options, &report->host);
    return session;
}

void session_close(Session *session, Report *report)
{
    report->clock_results = allocate_zeroed(1, sizeof *report->clock_results);
    *report->clock_results = clock_context_close(&session->clocks);
    report->core = session->bench.core;
    reject_implausible_timer(report->clock_results, get_system_clock(report->clock_results),
                             &report->core.ghz);
    if (report->clock_results->clocksource_changes.count > 0)
        report->host = read_host_info();
    event_log_finish(&session->event_log);
    free(session->bench.cpus.numbers);
    free(session);
}

static Label format_timer_error(const ClockStats *system)
{
    const Label resolution = format_time(clock_get_resolution_ns(system));

    if (system->has_invalid_rate)
        return format_label("system clock runs at a wrong rate; see the finding \"rate\"");
    if (!clock_is_usable(system))
        return format_label("system clock %s",
                            clock_is_readable(system) ? "does not advance" : "cannot be read");
    if (clock_has_exact_resolution(system))
        return format_label("system clock resolution is %s, limit is %s", resolution.text,
                            format_edge(MAX_TIMER_RESOLUTION_NS).text);
    return format_label("system clock read time is %s, limit is %s", resolution.text,
                        format_edge(MAX_TIMER_READ_NS).text);
}

bool check_timer_clock(Report *report, const ClockResults *results)
{
    const ClockStats *system = get_system_clock(results);

    if (!clock_can_time_benchmarks(system)) {
        report->lacks_timer = true;
        report->timer_error = format_timer_error(system);
    }
    return !report->lacks_timer;
}
