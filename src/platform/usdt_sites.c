#include "platform/usdt_sites.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

constexpr uint32_t STAPSDT_NOTE_TYPE = 3;

/* The start of a probe's note. The probe's name and arguments follow the provider. */
typedef struct {
    char owner[sizeof "stapsdt"];
    uintptr_t address;
    uintptr_t base;
    uintptr_t semaphore;
    char provider[32];
} ProbeNote;

static bool read_exact_bytes(int descriptor, void *buffer, size_t size, uint64_t offset)
{
    return pread(descriptor, buffer, size, (off_t)offset) == (ssize_t)size;
}

static uint64_t align_note_size(uint32_t size)
{
    return ((uint64_t)size + 3) / 4 * 4;
}

static bool find_file_offset(int descriptor, const ElfW(Ehdr) * elf, uint64_t address,
                             uint64_t *offset)
{
    ElfW(Phdr) segment;

    for (size_t i = 0; i < elf->e_phnum; i++) {
        if (read_exact_bytes(descriptor, &segment, sizeof segment,
                             elf->e_phoff + i * sizeof segment) &&
            segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
            *offset = address - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return false;
}

/*
 * Each USDT probe has an ELF note with its virtual address. A note consists of a header, an owner
 * name and a description, the last two padded to 4 bytes. perf_event_open requires a file
 * offset, which is computed from the loadable segment that contains the address.
 */
size_t find_usdt_sites(const char *executable, const char *provider, uint64_t *offsets,
                       size_t capacity)
{
    const int descriptor = open(executable, O_RDONLY);
    size_t count = 0;
    ElfW(Ehdr) elf;
    ElfW(Shdr) section;
    ElfW(Nhdr) note;
    ProbeNote probe;

    if (descriptor < 0)
        return 0;
    const size_t section_count =
        read_exact_bytes(descriptor, &elf, sizeof elf, 0) ? elf.e_shnum : 0;
    for (size_t i = 0; i < section_count; i++) {
        if (!read_exact_bytes(descriptor, &section, sizeof section,
                              elf.e_shoff + i * sizeof section) ||
            section.sh_type != SHT_NOTE)
            continue;
        for (uint64_t position = section.sh_offset;
             count < capacity && position < section.sh_offset + section.sh_size &&
             read_exact_bytes(descriptor, &note, sizeof note, position);
             position +=
             sizeof note + align_note_size(note.n_namesz) + align_note_size(note.n_descsz))
            if (note.n_type == STAPSDT_NOTE_TYPE &&
                read_exact_bytes(descriptor, &probe, sizeof probe, position + sizeof note) &&
                memcmp(probe.owner, "stapsdt", sizeof probe.owner) == 0 &&
                strncmp(probe.provider, provider, sizeof probe.provider) == 0)
                count += find_file_offset(descriptor, &elf, probe.address, &offsets[count]);
    }
    close(descriptor);
    return count;
}
