#include "platform/host.h"

#include <sys/utsname.h>

Label read_os_name(void)
{
    struct utsname names;

    return uname(&names) < 0 ? (Label){""} : format_label("%s %s", names.sysname, names.release);
}
