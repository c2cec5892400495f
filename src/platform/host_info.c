/* Collects HostInfo from the CPU, the operating system and the build configuration. */
#include "build_info.h"
#include "platform/cpu.h"
#include "platform/host.h"

#include <string.h>

constexpr int MAX_ATTRIBUTE_COLUMNS = 120;

static Label sanitize_attribute(Label attribute)
{
    return format_label("%s", sanitize_string(attribute.text, MAX_ATTRIBUTE_COLUMNS).text);
}

static bool is_build_optimised(void)
{
#if defined(__OPTIMIZE__) && !defined(BUILD_IS_INSTRUMENTED)
    return true;
#else
    return false;
#endif
}

Label parse_timecounter_choices(const char *choices)
{
    Message names = {""};

    for (const char *entry = choices; *entry != '\0'; entry += strspn(entry, ") ")) {
        const size_t name_length = strcspn(entry, "(");
        const char *quality = entry + name_length + strspn(entry + name_length, "(q=");

        if (*quality != '-')
            message_append_item(&names, " ", format_label("%.*s", (int)name_length, entry).text);
        entry = quality + strcspn(quality, ")");
    }
    return format_label("%s", names.text);
}

HostInfo read_host_info(void)
{
    const CpuInfo cpu = read_cpu_info();

    return (HostInfo){
        .cpu_model = sanitize_attribute(cpu.model.text[0] != '\0' ? cpu.model : read_cpu_model()),
        .architecture = BUILD_ARCHITECTURE,
        .os = sanitize_attribute(read_os_name()),
        .hypervisor = sanitize_attribute(cpu.hypervisor.text[0] != '\0' ? cpu.hypervisor
                                                                        : read_hypervisor_name()),
        .clocksource = sanitize_attribute(read_clocksource()),
        .available_clocksources = sanitize_attribute(read_available_clocksources()),
        .compiler = BUILD_COMPILER,
        .flags = BUILD_FLAGS,
        .is_optimised = is_build_optimised(),
    };
}
