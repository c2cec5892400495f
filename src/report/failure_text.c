#include "report/failure_text.h"

#include <string.h>

Label format_clock_failure(const ClockStats *clock)
{
    switch (clock->failure) {
    case FAILURE_MISSING:
        return format_label("the CPU has no RDTSCP instruction");
    case FAILURE_ERROR:
        return format_label("%s (errno %d)", strerror(clock->error_number), clock->error_number);
    case FAILURE_TRAP:
        return format_label("reading it raised %s", clock->signal_name);
    case FAILURE_NONE:
        break;
    }
    return (Label){""};
}

Message format_cross_cpu_skip(const CrossCpuResult *result)
{
    const CrossCpuSkip *skip = &result->skip;

    if (result->status != CROSS_CPU_SKIP)
        return (Message){""};
    switch (skip->reason) {
    case CROSS_CPU_SKIP_NO_AFFINITY:
        return format_message("this operating system cannot pin threads to CPUs");
    case CROSS_CPU_SKIP_ONE_CPU:
        return format_message("only one CPU is available");
    case CROSS_CPU_SKIP_UNREADABLE_CLOCK:
        return format_message("the clock cannot be read");
    case CROSS_CPU_SKIP_UNUSABLE_CLOCK:
        return format_message("the clock is frozen, or its frequency is unknown");
    case CROSS_CPU_SKIP_INTERRUPTED:
        return format_message("interrupted");
    case CROSS_CPU_SKIP_READ_ERROR:
        return format_message("reading it on CPU %d failed", skip->cpu);
    case CROSS_CPU_SKIP_READ_TRAP:
        return format_message("reading it on CPU %d raised %s", skip->cpu, skip->os_error.text);
    case CROSS_CPU_SKIP_PIN_ERROR:
        return format_message("pinning to CPU %d was refused: %s", skip->cpu, skip->os_error.text);
    case CROSS_CPU_SKIP_THREAD_ERROR:
        return format_message("could not start a thread: %s", skip->os_error.text);
    case CROSS_CPU_SKIP_TOO_FEW_HANDOFFS:
        return format_message("only %zu handoffs between CPUs %d and %d: the machine is too busy",
                              skip->handoff_count, skip->base_cpu, skip->cpu);
    case CROSS_CPU_SKIP_WIDE_BOUND:
        return format_message("cannot detect offsets below %s: the clock is too slow or coarse, "
                              "or the machine too busy",
                              format_time(skip->bound_ns).text);
    case CROSS_CPU_SKIP_NONE:
        break;
    }
    return (Message){""};
}

Message format_tsc_status(const TscChoice *choice)
{
    switch (choice->status) {
    case TSC_UNSUPPORTED_ARCHITECTURE:
        return format_message("PostgreSQL reads the CPU's counter only on x86-64.");
    case TSC_NO_RDTSCP:
        return format_message("The CPU has no RDTSCP instruction.");
    case TSC_NOT_INVARIANT:
        return format_message("The CPU does not report an invariant TSC.");
    case TSC_UNREADABLE:
        return format_message("%s: %s.", choice->unreadable_clock->call,
                              format_clock_failure(choice->unreadable_clock).text);
    case TSC_NO_FREQUENCY:
        return format_message(
            "The CPU does not state its frequency, and the system clock is too coarse or "
            "too faulty to calibrate it.");
    case TSC_USABLE:
        break;
    }
    return (Message){""};
}
