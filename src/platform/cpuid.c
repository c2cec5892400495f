#include "platform/cpuid.h"

#include <math.h>
#include <string.h>

/*
 * Returns CPUID leaf number, or zeros if number exceeds the maximum leaf of its range. Intel CPUs
 * return the data of another leaf in that case.
 */
static CpuidLeaf read_leaf(CpuidLeafReader read, uint32_t number)
{
    const uint32_t first_of_range = number & 0xC0000000U;

    return number == first_of_range || number <= read(first_of_range).eax ? read(number)
                                                                          : (CpuidLeaf){};
}

static void set_stated_frequency(CpuInfo *cpu_info, double khz, uint32_t leaf, const char *source)
{
    if (khz >= 1 && isfinite(khz)) {
        cpu_info->stated_khz = floor(khz);
        cpu_info->stated_source = source;
        cpu_info->stated_leaf = leaf;
    }
}

/* Appends the four characters in the register value bytes to text, lowest byte first. */
static void append_characters(char *text, uint32_t bytes)
{
    char *end = text + strlen(text);

    for (int i = 0; i < 4; i++)
        end[i] = (char)(bytes >> 8 * i);
}

static void decode_hypervisor_leaves(CpuidLeafReader read, CpuInfo *cpu_info)
{
    const CpuidLeaf identity = read_leaf(read, 0x40000000);
    char signature[13] = "";

    append_characters(signature, identity.ebx);
    append_characters(signature, identity.ecx);
    append_characters(signature, identity.edx);
    const bool is_kvm = strcmp(signature, "KVMKVMKVM") == 0;
    const bool is_vmware = strcmp(signature, "VMwareVMware") == 0;
    if (is_kvm || is_vmware) {
        cpu_info->hypervisor = format_label(is_kvm ? "KVM" : "VMware");
        set_stated_frequency(cpu_info, read_leaf(read, 0x40000010).eax, 0x40000010,
                             "hypervisor, CPUID leaf 0x40000010");
    } else {
        cpu_info->hypervisor = format_label("%s", signature[0] != '\0' ? signature : "unknown");
    }
}

/*
 * Leaf 0x15 has the crystal frequency in Hz in ECX, and the ratio of the TSC frequency to it in
 * EBX/EAX. Leaf 0x16 has the base frequency in MHz.
 */
static void decode_frequency_leaves(CpuidLeafReader read, CpuInfo *cpu_info)
{
    const CpuidLeaf crystal = read_leaf(read, 0x15);

    if (crystal.ecx == 0)
        set_stated_frequency(cpu_info, 1000.0 * (read_leaf(read, 0x16).eax & 0xFFFF), 0x16,
                             "CPUID leaf 0x16");
    else if (crystal.eax != 0)
        set_stated_frequency(cpu_info, floor(crystal.ecx / 1000.0) * crystal.ebx / crystal.eax,
                             0x15, "CPUID leaf 0x15");
}

static Label decode_model_name(CpuidLeafReader read)
{
    char name[49] = "";

    for (uint32_t number = 0x80000002; number <= 0x80000004; number++) {
        const CpuidLeaf part = read_leaf(read, number);

        append_characters(name, part.eax);
        append_characters(name, part.ebx);
        append_characters(name, part.ecx);
        append_characters(name, part.edx);
    }
    return format_label("%s", name + strspn(name, " "));
}

CpuInfo decode_cpu_info(CpuidLeafReader read)
{
    const CpuidLeaf extended = read_leaf(read, 0x80000001);
    CpuInfo cpu_info = {
        .model = decode_model_name(read),
        .has_lzcnt = extended.ecx >> 5 & 1,
        .has_tsc = true,
        .has_rdtscp = extended.edx >> 27 & 1,
        .has_tsc_adjust = read_leaf(read, 7).ebx >> 1 & 1,
        .counter_is_invariant = read_leaf(read, 0x80000007).edx >> 8 & 1,
        .stated_khz = NAN,
    };
    const bool has_hypervisor = read_leaf(read, 1).ecx >> 31;

    if (has_hypervisor)
        decode_hypervisor_leaves(read, &cpu_info);
    else
        decode_frequency_leaves(read, &cpu_info);
    return cpu_info;
}

const char *decode_core_kind(CpuidLeafReader read)
{
    enum { INTEL_ATOM = 0x20, INTEL_CORE = 0x40, AMD_PERFORMANCE = 0, AMD_EFFICIENCY = 1 };
    const bool is_hybrid_intel = read_leaf(read, 7).edx >> 15 & 1;
    const uint32_t intel_type = read_leaf(read, 0x1A).eax >> 24;
    const CpuidLeaf amd_topology = read_leaf(read, 0x80000026);
    const bool is_hybrid_amd = amd_topology.eax >> 30 & 1;
    const uint32_t amd_type = amd_topology.ebx >> 28;

    if (is_hybrid_intel ? intel_type == INTEL_CORE : is_hybrid_amd && amd_type == AMD_PERFORMANCE)
        return "performance";
    if (is_hybrid_intel ? intel_type == INTEL_ATOM : is_hybrid_amd && amd_type == AMD_EFFICIENCY)
        return "efficiency";
    return nullptr;
}
