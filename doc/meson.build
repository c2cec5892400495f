scdoc = find_program('scdoc', required: get_option('man'), native: true)
if scdoc.found()
  custom_target('manual',
    input: 'pg_test_timing.1.scd',
    output: name + '.1',
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1')
endif

install_subdir('.',
  exclude_files: ['meson.build', 'pg_test_timing.1.scd'],
  strip_directory: true,
  install_dir: get_option('datadir') / 'doc' / name)
