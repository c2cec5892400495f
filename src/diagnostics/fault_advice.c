#include "diagnostics/fault_advice.h"

#include "clock/postgres_clock_info.h"
#include "diagnostics/evidence.h"

#include <string.h>
#include <strings.h>

constexpr int MAX_PARAMETER_COLUMNS = 60;

/* Case-insensitive prefixes of clocksource names on Linux and the BSDs, in order of preference. */
static const char *const counter_sources[] = {
    "tsc", "arch_sys_counter", "kvm", "pvclock", "hyperv_clocksource_tsc", "xen", nullptr};
static const char *const device_sources[] = {
    "hpet", "acpi", "pit", "i8254", "hyperv_clocksource_msr", nullptr};
static const char *const tick_sources[] = {"jiffies", "refined-jiffies", "clockinterrupt", nullptr};

bool is_clock_named(const ClockResults *results, const ClockStats *clock)
{
    return (results->selection.named_clocks & get_clock_bit(clock)) != 0;
}

Severity get_fault_severity(const ClockResults *results, const ClockStats *clock)
{
    const bool is_in_use = postgres_uses_clock_by_default(results, clock) ||
                           is_clock_named(results, clock) || results->selection.includes_all;

    return is_in_use && !clock_has_trait(clock, TRAIT_WALL) ? SEVERITY_FAIL : SEVERITY_WARN;
}

static void append_definition(Findings *findings, const char *term, const char *definition)
{
    FOR_EACH (finding, findings) {
        if (strstr(finding->message.text, term) != nullptr ||
            strstr(finding->advice.text, term) != nullptr) {
            message_append(&finding->advice, " The %s %s.", term, definition);
            return;
        }
    }
}

void append_term_definitions(Findings *findings)
{
    append_definition(findings, "TSC", "is the CPU's time stamp counter");
    append_definition(findings, "vDSO",
                      "(virtual dynamic shared object) is kernel code that reads a clock without a "
                      "system call");
}

static bool has_prefix(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0;
}

static bool is_clocksource_among(const HostInfo *host, const char *const *prefixes)
{
    while (*prefixes != nullptr && !has_prefix(host->clocksource.text, *prefixes))
        prefixes++;
    return *prefixes != nullptr;
}

/* Returns the available clocksource whose name starts with prefix, or an empty label. */
static Label find_available_source(const HostInfo *host, const char *prefix)
{
    for (const char *name = host->available_clocksources.text; *name != '\0';) {
        const size_t length = strcspn(name, " ");

        if (has_prefix(name, prefix))
            return format_label("%.*s", (int)length, name);
        name += length + strspn(name + length, " ");
    }
    return (Label){""};
}

bool is_device_clocksource(const HostInfo *host)
{
    return is_clocksource_among(host, device_sources);
}

bool is_tick_clocksource(const HostInfo *host)
{
    return is_clocksource_among(host, tick_sources);
}

bool is_tsc_clocksource_unavailable(const Report *report)
{
    return report->clock_results->cpu.has_tsc &&
           report->host.available_clocksources.text[0] != '\0' &&
           find_available_source(&report->host, "tsc").text[0] == '\0';
}

Message describe_clocksource(const HostInfo *host)
{
    if (host->clocksource.text[0] == '\0')
        return (Message){""};
    return format_message(" The kernel's clocksource is %s (available: %s).",
                          host->clocksource.text, host->available_clocksources.text);
}

static bool is_counter_possibly_faulty(const ClockResults *results)
{
    return is_counter_faulty(results) || has_source_disagreement(results);
}

static const char *get_components_to_update(const HostInfo *host)
{
    return host->hypervisor.text[0] != '\0' ? "the kernel and the hypervisor"
                                            : "the operating system and the firmware";
}

/* Recommends the first available clocksource in prefixes other than the current one, if any. */
static bool append_switch_advice(const Report *report, const char *const *prefixes, Message *advice)
{
    const char *hint = report->clock_results->clocksource_change_hint;

    for (; hint != nullptr && *prefixes != nullptr; prefixes++) {
        const Label source = find_available_source(&report->host, *prefixes);

        if (source.text[0] != '\0' && !has_prefix(report->host.clocksource.text, *prefixes)) {
            message_append_item(advice, " ",
                                format_message("To try %s, %s.", source.text, hint).text);
            return true;
        }
    }
    return false;
}

static Message format_faulty_clocksource_advice(const Report *report)
{
    Message advice = {""};

    if (!is_counter_possibly_faulty(report->clock_results) &&
        append_switch_advice(report, counter_sources, &advice))
        return advice;
    if (append_switch_advice(report, device_sources, &advice))
        return advice;
    return format_message("Update %s.", get_components_to_update(&report->host));
}

Message format_fault_advice(const Report *report, const ClockStats *clock)
{
    const ClockResults *results = report->clock_results;

    if (is_library_fault(results, clock))
        return format_message(
            "The system call for this clock had no fault, so the vDSO is at fault, or a preloaded "
            "library such as libfaketime. Check LD_PRELOAD and /etc/ld.so.preload, then update the "
            "kernel or the sandbox that supplies the vDSO.");
    if (!clock_has_trait(clock, TRAIT_COUNTER))
        return format_faulty_clocksource_advice(report);
    if (!results->cpu.has_tsc)
        return format_message(
            "Do not read the counter directly; check for firmware and kernel updates.");
    if (!postgres_uses_clock_by_default(results, clock))
        return format_message("Do not set timing_clock_source to 'tsc'.");
    if (is_system_clock_faulty(results) || has_source_disagreement(results))
        return format_message("The system clock may be faulty too, so no PostgreSQL setting "
                              "avoids the fault. Fix the system clock first.");
    return format_message("Set timing_clock_source to 'system'.");
}

Message format_disagreement_advice(const ClockResults *results)
{
    return format_message("The results do not show which of the two is wrong, so change no "
                          "setting yet. Rerun with -d 10 on an idle machine%s, and look for "
                          "clocksource warnings in the kernel's log.",
                          results->lacks_rtc ? ", time that run with another machine's clock"
                                             : " to compare both with the real-time clock (RTC)");
}

static void append_parameter_removal(Label parameter, Message *advice)
{
    if (parameter.text[0] != '\0')
        message_append(advice, " The kernel's command line has %s: remove that, and restart.",
                       sanitize_string(parameter.text, MAX_PARAMETER_COLUMNS).text);
}

Message format_kernel_frequency_advice(const Report *report)
{
    const Label parameter = find_kernel_parameter(report->clock_results, "tsc_early_khz=");
    Message advice = format_message("Durations and timeouts are wrong: the kernel has a wrong "
                                    "frequency for its clocksource.");

    append_parameter_removal(parameter, &advice);
    if (parameter.text[0] == '\0')
        message_append(&advice, " %s", format_faulty_clocksource_advice(report).text);
    return advice;
}

/* Explains why the kernel does not use the CPU's counter, and how to switch to it. */
static void append_counter_advice(const Report *report, Message *advice)
{
    const ClockResults *results = report->clock_results;
    const Label selecting_parameter = find_kernel_parameter(
        results, format_label("clocksource=%s", report->host.clocksource.text).text);
    Label disabling_parameter = find_kernel_parameter(results, "tsc=unstable");

    if (is_counter_possibly_faulty(results)) {
        message_append(advice, " Keep it: the faster %s was not reliable in this run.",
                       get_counter_name(results));
        return;
    }
    if (disabling_parameter.text[0] == '\0')
        disabling_parameter = find_kernel_parameter(results, "notsc");
    if (disabling_parameter.text[0] == '\0' && is_tsc_clocksource_unavailable(report))
        message_append(advice,
                       " The kernel dropped the TSC as unstable, or distrusts it by a negative "
                       "quality on a BSD; 'dmesg | grep -i tsc' says why. Update %s, and restart.",
                       get_components_to_update(&report->host));
    append_parameter_removal(disabling_parameter, advice);
    append_parameter_removal(selecting_parameter, advice);
    append_switch_advice(report, counter_sources, advice);
}

/* Explains a slow system clock whose clocksource is unknown, or based on the CPU's counter. */
static Message format_slow_counter_source_advice(const Report *report)
{
    const ClockResults *results = report->clock_results;
    const HostInfo *host = &report->host;
    const char *source = host->clocksource.text;
    const bool is_syscall = get_system_clock(results)->route == ROUTE_SYSCALL;
    const Label vdso = find_kernel_parameter(results, sizeof(void *) == 4 ? "vdso32=" : "vdso=");
    Message advice;

    if (source[0] == '\0' && !is_syscall) {
        advice = format_message("The operating system may be using a slow timer, or running in an "
                                "emulator. Update %s.",
                                get_components_to_update(host));
    } else if (is_syscall && strstr(vdso.text, "=0") != nullptr) {
        advice = format_message("The clocksource is not the cause: the vDSO is disabled.");
        append_parameter_removal(vdso, &advice);
    } else if (has_prefix(source, "arch_sys_counter")) {
        advice = format_message(
            "There are two common causes. If 'dmesg | grep -i arch_timer' shows a workaround, the "
            "timer has an erratum, Linux traps each read, and only other hardware is faster. If "
            "/proc/device-tree/timer has the flag arm,cpu-registers-not-fw-configured, a 32-bit "
            "kernel disables the vDSO; that needs firmware that sets up the timer and a device "
            "tree without the flag, or a 64-bit kernel.");
    } else if (is_syscall && !has_prefix(source, "tsc") &&
               is_clocksource_among(host, counter_sources)) {
        advice = format_message("The vDSO can read %s only if the hypervisor reports a stable TSC.",
                                source);
        append_counter_advice(report, &advice);
    } else if (is_syscall) {
        advice = format_message(
            "The C library or a sandbox does not use the vDSO, or the kernel does not support it "
            "for this clocksource. Check the container runtime and LD_PRELOAD.");
    } else {
        advice = format_message("%s, or a preloaded library or an emulator intercepts the read. "
                                "Check LD_PRELOAD, and update %s.",
                                host->hypervisor.text[0] != '\0'
                                    ? "The hypervisor may trap each read of the counter"
                                    : "The counter itself may be slow",
                                get_components_to_update(host));
        if (!has_prefix(source, "tsc") && !is_counter_possibly_faulty(results))
            append_switch_advice(report, counter_sources, &advice);
    }
    return advice;
}

Message format_slow_clocksource_advice(const Report *report)
{
    const bool is_tick = is_tick_clocksource(&report->host);

    if (!is_tick && !is_device_clocksource(&report->host))
        return format_slow_counter_source_advice(report);
    Message advice = format_message(is_tick ? "That clocksource only counts timer interrupts."
                                            : "That clocksource is a timer outside the CPU.");

    append_counter_advice(report, &advice);
    return advice;
}
