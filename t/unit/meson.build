check = dependency('check', required: get_option('unit_tests'), static: get_option('static'))
if check.found()
  cases = ['util', 'bucket', 'clock', 'diagnostics', 'bench', 'histogram', 'instrumentation',
    'latency_file']
  unit_sources = ['main.c']
  foreach case : cases
    unit_sources += 'test_' + case + '.c'
  endforeach
  unit = executable('unit_tests', unit_sources,
    include_directories: includes,
    link_with: core,
    dependencies: [check, libraries],
    link_args: static_link,
    build_by_default: false)
  development += unit
  emulator = meson.get_external_property('emulator', '').split()
  foreach case : meson.can_run_host_binaries() ? cases : []
    test(case, tracks_test_programs ? unit : find_program('env', native: true),
      args: tracks_test_programs ? [] : [emulator, unit.full_path()],
      env: {'CK_RUN_CASE': case}, suite: 'unit', timeout: 300)
  endforeach
endif
