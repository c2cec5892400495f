/*
 * Implements host.h for every system except Linux. macOS and the BSDs are queried with sysctl, and
 * an unknown sysctl name gives an empty value. Other systems report no hardware details, apart from
 * CPUID on x86-64.
 */
#include "platform/host.h"

#include <math.h>
#include <string.h>

#if defined(__APPLE__) || defined(__FreeBSD__) || defined(__NetBSD__) || defined(__OpenBSD__)
#define HAS_SYSCTL
#include <sys/types.h>

#include <sys/sysctl.h>
#include <sys/time.h>
#endif

#ifdef __OpenBSD__

/* OpenBSD has no sysctlbyname, so this function maps name to a numeric MIB path. */
static int call_sysctl(const char *name, char *value, size_t *size)
{
    static const struct {
        const char *name;
        unsigned depth;
        int path[3];
    } settings[] = {
        {"hw.model", 2, {CTL_HW, HW_MODEL}},
        {"kern.timecounter.hardware", 3, {CTL_KERN, KERN_TIMECOUNTER, KERN_TIMECOUNTER_HARDWARE}},
        {"kern.timecounter.choice", 3, {CTL_KERN, KERN_TIMECOUNTER, KERN_TIMECOUNTER_CHOICE}},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++)
        if (strcmp(name, settings[i].name) == 0)
            return sysctl(settings[i].path, settings[i].depth, value, size, nullptr, 0);
    return -1;
}

#elif defined(HAS_SYSCTL)
#define call_sysctl(name, value, size) sysctlbyname(name, value, size, nullptr, 0)
#else
#define call_sysctl(name, value, size) ((void)(name), (void)(size), -1)
#endif

static Message read_sysctl(const char *name)
{
    Message value = {""};
    size_t size = sizeof value.text - 1;

    return call_sysctl(name, value.text, &size) == 0 ? value : (Message){""};
}

/* Returns the value of the first existing sysctl in the NULL-terminated array names. */
static Label read_first_sysctl(const char *const *names)
{
    Message value = {""};

    while (*names != nullptr && value.text[0] == '\0')
        value = read_sysctl(*names++);
    return format_label("%s", value.text);
}

Label read_cpu_model(void)
{
    /* The sysctl names of the CPU model on macOS, NetBSD and the other BSDs. */
    return read_first_sysctl((const char *const[]){"machdep.cpu.brand_string", "machdep.cpu_brand",
                                                   "hw.model", nullptr});
}

Label read_hypervisor_name(void)
{
    /* The sysctl names of the hypervisor on FreeBSD and NetBSD. */
    const Label guest =
        read_first_sysctl((const char *const[]){"kern.vm_guest", "machdep.hypervisor", nullptr});

    return strcmp(guest.text, "none") == 0 ? (Label){""} : guest;
}

Label read_clocksource(void)
{
    return format_label("%s", read_sysctl("kern.timecounter.hardware").text);
}

Label read_available_clocksources(void)
{
    return parse_timecounter_choices(read_sysctl("kern.timecounter.choice").text);
}

const char *get_clocksource_change_hint(void)
{
    return read_clocksource().text[0] != '\0' ? "set the sysctl kern.timecounter.hardware"
                                              : nullptr;
}

KernelCommandLine read_kernel_command_line(void)
{
    return (KernelCommandLine){""};
}

double read_rtc_seconds(void)
{
    return NAN;
}

CpuQuota read_cpu_quota(void)
{
    return (CpuQuota){};
}

const char *read_core_kind_from_capacity([[maybe_unused]] int cpu)
{
    return nullptr;
}
