#include "util/cpu_list.h"

#include <string.h>

constexpr size_t MAX_LIST_COLUMNS = 40;

Label format_cpu_list(const CpuList *cpus)
{
    Message list = {""};

    for (size_t first = 0, last = 0; first < cpus->count; first = ++last) {
        while (last + 1 < cpus->count && cpus->numbers[last + 1] == cpus->numbers[last] + 1)
            last++;
        message_append_item(&list, ", ", format_label("%d", cpus->numbers[first]).text);
        if (last > first)
            message_append(&list, "-%d", cpus->numbers[last]);
    }
    if (strlen(list.text) > MAX_LIST_COLUMNS)
        return format_label("%zu CPUs", cpus->count);
    return format_label("CPU%s %s", get_plural_suffix((double)cpus->count), list.text);
}

void cpu_list_move_to_front(CpuList *cpus, int cpu)
{
    for (size_t i = 0; i < cpus->count; i++) {
        if (cpus->numbers[i] == cpu) {
            memmove(cpus->numbers + 1, cpus->numbers, i * sizeof cpu);
            cpus->numbers[0] = cpu;
        }
    }
}
