# Each directory adds its files to these lists.
sources = []
json_sources = []  # built only with Jansson
clock_readers = []  # they compile a clock's read in, so the tests rebuild them around a scripted one
foreach directory : ['util', 'platform', 'clock', 'bench', 'histogram', 'latency_file',
    'instrumentation', 'report', 'diagnostics', 'cli', 'modes']
  subdir(directory)
endforeach
sources += clock_readers
if jansson.found()
  add_project_arguments('-DHAVE_JANSSON', language: 'c')
  sources += json_sources
endif

has_usdt = os == 'linux' and cc.has_header_symbol('sys/sdt.h', 'STAP_PROBE1')
if has_usdt
  add_project_arguments('-DHAVE_USDT', language: 'c')
endif

# Reports name the flags that shape the code, and none that could hold a path.
flags = ['-O' + get_option('optimization').replace('plain', '')]
flags = flags == ['-O'] ? [] : flags
foreach flag : get_option('c_args')
  if flag.substring(0, 2) in ['-O', '-m', '-f'] and not flag.contains('/') and not flag.contains('\\')
    flags += flag
  endif
endforeach
if get_option('b_sanitize') != 'none'
  flags += '-fsanitize=' + get_option('b_sanitize')
endif
if get_option('b_coverage')
  flags += '--coverage'
endif
if ' '.join(flags).contains('-fsanitize') or get_option('b_coverage')
  add_project_arguments('-DBUILD_IS_INSTRUMENTED', language: 'c')
endif

build_info = configuration_data()
build_info.set_quoted('BUILD_VERSION', meson.project_version())
build_info.set_quoted('BUILD_ARCHITECTURE', host_machine.cpu_family())
build_info.set_quoted('BUILD_COMPILER', cc.get_id() + ' ' + cc.version())
build_info.set_quoted('BUILD_FLAGS', ' '.join(flags))
configure_file(output: 'build_info.h', configuration: build_info)
