#include "platform/host.h"

#include <windows.h>

Label read_os_name(void)
{
    char build[32] = "";
    DWORD size = sizeof build;

    /* Reads the registry, because the result of GetVersionEx depends on the program's manifest. */
    if (RegGetValueA(HKEY_LOCAL_MACHINE, "SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion",
                     "CurrentBuildNumber", RRF_RT_REG_SZ, nullptr, build, &size) != ERROR_SUCCESS)
        return format_label("Windows");
    return format_label("Windows build %s", build);
}
