#include "platform/host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CLOCKSOURCE_DIRECTORY "/sys/devices/system/clocksource/clocksource0/"
/* The capacities of identical cores with different boost frequencies are within 10%. */
constexpr double MIN_SAME_DESIGN_RATIO = 0.9;

/*
 * Returns the text after prefix and any colon, on the first line of path that starts with prefix.
 */
static Label read_file_value(const char *path, const char *prefix)
{
    FILE *file = fopen(path, "r");
    Label value = {""};
    char line[256];

    if (file == nullptr)
        return value;
    while (fgets(line, sizeof line, file) != nullptr) {
        if (strncmp(line, prefix, strlen(prefix)) == 0) {
            const char *rest = line + strlen(prefix);

            rest += strspn(rest, " \t:");
            size_t length = strcspn(rest, "\n");
            while (length > 0 && rest[length - 1] == ' ')
                length--;
            value = format_label("%.*s", (int)length, rest);
            break;
        }
    }
    fclose(file);
    return value;
}

Label read_cpu_model(void)
{
    /*
     * The /proc/cpuinfo keys of the model on x86, POWER, s390 and RISC-V. Arm reports only numeric
     * IDs.
     */
    static const char *const keys[] = {"model name", "cpu\t", "vendor_id", "uarch", "isa"};

    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        const Label model = read_file_value("/proc/cpuinfo", keys[i]);

        if (model.text[0] != '\0')
            return model;
    }
    const Label part = read_file_value("/proc/cpuinfo", "CPU part");
    if (part.text[0] == '\0')
        return part;
    return format_label("Arm implementer %s part %s",
                        read_file_value("/proc/cpuinfo", "CPU implementer").text, part.text);
}

Label read_hypervisor_name(void)
{
    return read_file_value("/sys/hypervisor/type", "");
}

Label read_clocksource(void)
{
    return read_file_value(CLOCKSOURCE_DIRECTORY "current_clocksource", "");
}

Label read_available_clocksources(void)
{
    return read_file_value(CLOCKSOURCE_DIRECTORY "available_clocksource", "");
}

const char *get_clocksource_change_hint(void)
{
    return "write its name to " CLOCKSOURCE_DIRECTORY "current_clocksource";
}

KernelCommandLine read_kernel_command_line(void)
{
    FILE *file = fopen("/proc/cmdline", "r");
    KernelCommandLine command_line = {""};

    if (file == nullptr)
        return command_line;
    command_line.text[fread(command_line.text, 1, sizeof command_line.text - 1, file)] = '\0';
    fclose(file);
    return command_line;
}

static double read_number(const char *path)
{
    const Label digits = read_file_value(path, "");

    return digits.text[0] != '\0' ? (double)strtoll(digits.text, nullptr, 10) : NAN;
}

double read_rtc_seconds(void)
{
    return read_number("/sys/class/rtc/rtc0/since_epoch");
}

static Label read_cgroup_value(const char *directory, const char *file_name, const char *key)
{
    return read_file_value(format_message("%s/%s", directory, file_name).text, key);
}

static double read_cgroup_number(const char *directory, const char *file_name, const char *key)
{
    return (double)strtoll(read_cgroup_value(directory, file_name, key).text, nullptr, 10);
}

/* quota_ns in the result is not positive if the cgroup has no limit ("max" or -1). */
static CpuQuota read_cgroup_quota(const char *directory, bool is_version_2)
{
    if (!is_version_2)
        return (CpuQuota){1e3 * read_cgroup_number(directory, "cpu.cfs_quota_us", ""),
                          1e3 * read_cgroup_number(directory, "cpu.cfs_period_us", ""),
                          read_cgroup_number(directory, "cpu.stat", "throttled_time")};
    const Label limit = read_cgroup_value(directory, "cpu.max", "");
    char *period;
    const double quota_us = (double)strtoll(limit.text, &period, 10);

    return (CpuQuota){1e3 * quota_us, 1e3 * (double)strtoll(period, nullptr, 10),
                      1e3 * read_cgroup_number(directory, "cpu.stat", "throttled_usec")};
}

/*
 * Any ancestor's quota can throttle a cgroup, so this function visits each level up to the mount
 * point. The traversal also finds the quota of a container whose own cgroup is mounted at the mount
 * point.
 */
static CpuQuota read_hierarchy_quota(const char *cgroup_path, bool is_version_2)
{
    const char *mount_point = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    Message directory =
        format_message("%s%s", mount_point, strcmp(cgroup_path, "/") == 0 ? "" : cgroup_path);
    CpuQuota most_throttled = {};
    double total_ns = 0;

    while (strlen(directory.text) >= strlen(mount_point)) {
        const CpuQuota level = read_cgroup_quota(directory.text, is_version_2);

        if (level.quota_ns > 0) {
            total_ns += level.throttled_ns;
            if (most_throttled.quota_ns == 0 || level.throttled_ns > most_throttled.throttled_ns)
                most_throttled = level;
        }
        *strrchr(directory.text, '/') = '\0';
    }
    most_throttled.throttled_ns = total_ns;
    return most_throttled;
}

/* A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH", with no controllers in version 2. */
CpuQuota read_cpu_quota(void)
{
    FILE *file = fopen("/proc/self/cgroup", "r");
    CpuQuota quota = {};
    Message line;

    if (file == nullptr)
        return quota;
    while (quota.quota_ns == 0 && fgets(line.text, sizeof line.text, file) != nullptr) {
        char *remaining = line.text;

        strsep(&remaining, ":");
        const char *controllers = strsep(&remaining, ":");
        const char *path = strsep(&remaining, "\n");

        if (path != nullptr && (*controllers == '\0' ||
                                strstr(format_label(",%s,", controllers).text, ",cpu,") != nullptr))
            quota = read_hierarchy_quota(path, *controllers == '\0');
    }
    fclose(file);
    return quota;
}

static double read_cpu_capacity(int cpu)
{
    return read_number(format_label("/sys/devices/system/cpu/cpu%d/cpu_capacity", cpu).text);
}

const char *read_core_kind_from_capacity(int cpu)
{
    const double capacity = read_cpu_capacity(cpu);
    double min_capacity = capacity;
    double max_capacity = capacity;

    for (int other = 0; !isnan(read_cpu_capacity(other)); other++) {
        min_capacity = fmin(min_capacity, read_cpu_capacity(other));
        max_capacity = fmax(max_capacity, read_cpu_capacity(other));
    }
    if (isnan(capacity) || min_capacity > MIN_SAME_DESIGN_RATIO * max_capacity)
        return nullptr;
    return capacity - min_capacity < max_capacity - capacity ? "efficiency" : "performance";
}
