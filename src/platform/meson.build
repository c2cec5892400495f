# A file's suffix names the systems that build it. Any system not named here is treated as POSIX.
platform = ['cpu', 'cpuid', 'host_info', 'scheduler', 'stderr_queue', 'terminal']

# --candidate and --compiler need child processes and dlopen.
can_load_code = os != 'windows' and not get_option('static')
platform += can_load_code ? ['subprocess'] : []

foreach part : ['interval_timer', 'host', 'temp_file', 'signals']
  platform += part + (os == 'windows' ? '_windows' : '_posix')
endforeach
platform += os in ['linux', 'freebsd', 'windows'] ? 'affinity_' + os : 'affinity_none'
platform += os == 'linux' ? 'host_linux' : 'host_not_linux'

# A musl toolchain may lack the Linux kernel headers.
if os == 'linux' and cc.has_header('linux/seccomp.h')
  platform += ['read_route_linux', 'tracer_linux', 'usdt_sites']
else
  platform += ['read_route_none', 'tracer_none']
endif

foreach file : platform
  sources += files(file + '.c')
endforeach
