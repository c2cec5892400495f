project('pg_test_timing', 'c',
  version: '1.2.0',
  meson_version: '>= 0.61',
  # c2x is the spelling of C23 that every meson version accepts. -O2 matches PostgreSQL's build.
  default_options: ['c_std=c2x', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
os = host_machine.system()

# Older compilers accept -std=c2x but implement only part of it, so test the features.
if not cc.compiles(files('t/tools/c23_probe.c'), name: 'C23 features')
  error('\n'.join([
    '@0@ @1@ with c_std=@2@ does not support C23 (constexpr, nullptr, #embed, <stdckdint.h>).'.format(
      cc.get_id(), cc.version(), get_option('c_std')),
    'GCC 15 or later, or Clang 19 or later, is required, with c_std=c2x.',
    'Delete the build directory, then select such a compiler: CC=clang-22 meson setup build',
    'On Debian and Ubuntu, ./dev run installs one. See doc/install.md.']))
endif

add_project_arguments(
  cc.get_supported_arguments(
    '-Wconversion', '-Wshadow', '-Wundef', '-Wformat=2', '-Wvla', '-Wcast-qual', '-Wwrite-strings',
    '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wno-missing-field-initializers',
    '-Wno-enum-float-conversion'),  # enum constants are used as integer constants
  {
    'darwin': ['-D_DARWIN_C_SOURCE'],
    'dragonfly': [], 'freebsd': [], 'netbsd': [], 'openbsd': [],  # all interfaces are visible
    'linux': ['-D_GNU_SOURCE'],
    'windows': ['-D__USE_MINGW_ANSI_STDIO=1', '-DWIN32_LEAN_AND_MEAN', '-D_WIN32_WINNT=0x0602',
      '-Wno-float-conversion'],  # MinGW's isnan macro triggers it
  # MAP_ANONYMOUS is in POSIX only since 2024: glibc needs the second macro, Solaris the third.
  }.get(os, ['-D_XOPEN_SOURCE=700', '-D_DEFAULT_SOURCE', '-D__EXTENSIONS__']),
  language: 'c')

jansson = dependency('jansson', version: '>= 2.8', required: get_option('json'),
  static: get_option('static'))
libraries = [jansson, dependency('threads'), cc.find_library('m', required: false)]
includes = include_directories('.', 'src')

subdir('src')

core = static_library('core', sources, include_directories: includes, dependencies: libraries)
main = files('pg_test_timing.c')
name = get_option('program_name')
static_link = get_option('static') or os == 'windows' ? ['-static'] : []
program = executable(name, main,
  include_directories: includes,
  # meson creates a thin archive, which zig cannot link for FreeBSD, so link its objects.
  objects: core.extract_all_objects(recursive: false),
  dependencies: libraries,
  link_args: static_link,
  install: true)

install_headers('bucket.h', subdir: 'pg_test_timing')

install_data('src/extras/TestTiming.pm', install_dir: get_option('datadir') / 'pg_test_timing')
install_data('src/extras/completion.bash', rename: name,
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')

subdir('doc')
# Before version 1.7, meson builds every test program by default, even for "meson install".
subdir('t')
