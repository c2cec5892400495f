#include "platform/temp_file.h"

#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <windows.h>

/* Windows fixes the caching mode when a file is opened, so direct reads use a second handle. */
static HANDLE direct_handle = INVALID_HANDLE_VALUE;

/*
 * With _O_TEMPORARY, Windows deletes the file when its last handle closes, even if the process is
 * killed.
 */
int temp_file_create(const char *directory)
{
    Text path = {};

    text_append(&path, "%s\\pg_test_timing.%lu", directory, GetCurrentProcessId());
    const int descriptor = _open(path.data, _O_CREAT | _O_EXCL | _O_RDWR | _O_BINARY | _O_TEMPORARY,
                                 _S_IREAD | _S_IWRITE);
    free(path.data);
    return descriptor;
}

/* Sets errno from GetLastError unless succeeded is true. Returns succeeded. */
static bool translate_last_error(bool succeeded)
{
    if (!succeeded) {
        const DWORD error = GetLastError();

        errno = error == ERROR_DISK_FULL                                         ? ENOSPC
                : error == ERROR_PATH_NOT_FOUND || error == ERROR_FILE_NOT_FOUND ? ENOENT
                                                                                 : EIO;
    }
    return succeeded;
}

int open_cached_file(size_t)
{
    constexpr DWORD MAX_PATH_LENGTH = 32768;
    wchar_t path[MAX_PATH_LENGTH];

    if (!translate_last_error(GetModuleFileNameW(nullptr, path, MAX_PATH_LENGTH) > 0))
        return -1;
    return _wopen(path, _O_RDONLY | _O_BINARY);
}

bool get_free_space(const char *directory, double *bytes)
{
    ULARGE_INTEGER available;

    if (!translate_last_error(GetDiskFreeSpaceExA(directory, &available, nullptr, nullptr)))
        return false;
    *bytes = (double)available.QuadPart;
    return true;
}

static OVERLAPPED make_file_position(uint64_t offset)
{
    OVERLAPPED position = {};

    position.Offset = (DWORD)offset;
    position.OffsetHigh = (DWORD)(offset >> 32);
    return position;
}

bool temp_file_read(int descriptor, void *buffer, size_t bytes, uint64_t offset)
{
    HANDLE handle =
        direct_handle != INVALID_HANDLE_VALUE ? direct_handle : (HANDLE)_get_osfhandle(descriptor);
    OVERLAPPED position = make_file_position(offset);
    DWORD byte_count;

    return translate_last_error(ReadFile(handle, buffer, (DWORD)bytes, &byte_count, &position) &&
                                byte_count == bytes);
}

bool temp_file_write(int descriptor, const void *buffer, size_t bytes, uint64_t offset)
{
    OVERLAPPED position = make_file_position(offset);
    DWORD byte_count;

    return translate_last_error(WriteFile((HANDLE)_get_osfhandle(descriptor), buffer, (DWORD)bytes,
                                          &byte_count, &position) &&
                                byte_count == bytes);
}

bool temp_file_flush(int descriptor)
{
    return _commit(descriptor) == 0;
}

/* Windows has no call that evicts an open file or changes its readahead. */
void temp_file_evict(int descriptor)
{
    (void)descriptor;
}

bool temp_file_set_readahead(int descriptor, bool is_enabled)
{
    (void)descriptor;
    return is_enabled;
}

bool temp_file_set_direct(int descriptor, bool is_enabled)
{
    if (direct_handle != INVALID_HANDLE_VALUE)
        CloseHandle(direct_handle);
    direct_handle = is_enabled ? ReOpenFile((HANDLE)_get_osfhandle(descriptor), GENERIC_READ,
                                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                            FILE_FLAG_NO_BUFFERING)
                               : INVALID_HANDLE_VALUE;
    return !is_enabled || translate_last_error(direct_handle != INVALID_HANDLE_VALUE);
}

double get_storage_bytes_read(void)
{
    return NAN;
}
