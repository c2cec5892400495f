# Targets that only developers need. The alias target 'development' builds them.
development = [program]

# Before 1.7, meson builds every program that a test names by default, and so for "meson install".
# There the tests name none, and this first test builds them.
tracks_test_programs = meson.version().version_compare('>= 1.7')
if not tracks_test_programs
  test('build', find_program('ninja', native: true),
    args: ['-C', meson.project_build_root(), 'development'], is_parallel: false, priority: 2,
    timeout: 3600)
endif

subdir('unit')

# The only test whose result depends on the host's clocks. A plain "meson test" excludes it.
test('clocks', program, args: ['--check', '--format=tap'], protocol: 'tap', suite: 'buildfarm',
  is_parallel: false)
add_test_setup('default', exclude_suites: 'buildfarm', is_default: true)

perl = find_program('perl', required: false)
if not perl.found() or not meson.can_run_host_binaries()
  alias_target('development', development)
  subdir_done()
endif

# Listed first, so that the name of the failed test explains the other failures.
test('Perl module IPC-Run (libipc-run-perl) is installed', perl, args: ['-MIPC::Run', '-e1'],
  suite: 'program', priority: 1)

is_sanitized = get_option('b_sanitize') != 'none'
is_optimised = get_option('optimization') not in ['0', 'g'] and not is_sanitized

# With the host's properties, these variables decide every skip: see lib/Environment.pm.
test_environment = {
  'PROGRAM': program.full_path(),
  'EMULATOR': meson.get_external_property('emulator', ''),
  'SOURCE': meson.project_source_root(),
  'HOST_SYSTEM': os,
  'CAN_LOAD_CODE': can_load_code ? '1' : '',
  'OPTIMISED': is_optimised ? '1' : '',
  'HAS_JSON': jansson.found() ? '1' : '',
  'HAS_USDT': has_usdt ? '1' : '',
  'SANITIZED': is_sanitized ? '1' : '',
}
test_dependencies = [program]
scripts = ['options', 'clocks', 'buckets', 'explain', 'instr', 'io', 'pages']
if not meson.is_cross_build()
  scripts += ['candidates', 'compiled', 'compilers', 'manual', 'process']
endif
if jansson.found()
  scripts += ['compare', 'samples']
endif
# It starts many processes, which is slow under an emulator, and tests no platform code.
if jansson.found() and meson.get_external_property('emulator', '') in ['', 'env']
  scripts += ['compare_rules']
endif
if jansson.found() and os == 'linux' and not meson.is_cross_build() and not get_option('static')
  subdir('fake')
  subdir('server')
  scripts += ['buildfarm_module', 'compare_scripted', 'event_log', 'explain_scripted',
    'explain_server', 'general_options', 'preloaded_faults', 'prometheus', 'scripted_faults',
    'scripted_machines', 'scripted_mixes', 'scripted_pages', 'scripted_speeds', 'ticks']
  test_dependencies += [scripted, preloads, read_counter]
  subdir('fuzz')
  subdir('bench')
  test_environment += {
    'READ_COUNTER_LIBRARY': read_counter.full_path(),
    'SCRIPTED': scripted.full_path(),
    'FAKE_CLOCKS_LIBRARY': preloads[0].full_path(),
    'FORBID_TSC_LIBRARY': preloads[1].full_path(),
  }
endif

# The exit status is the result, because meson's TAP parser does not support subtests.
perl_options = ['-I', meson.current_source_dir() / 'lib']
foreach script : scripts
  test(script + '.t', perl,
    args: [perl_options, files(script + '.t')],
    env: test_environment,
    depends: tracks_test_programs ? test_dependencies : [],
    suite: script.startswith('scripted_') ? ['program', 'scripted'] : 'program',
    timeout: 1800,
    # These need two CPUs, or an uncontended one.
    is_parallel: script not in ['preloaded_faults', 'scripted_machines'])
endforeach

script_paths = [meson.current_source_dir() / 'plain_posix.t']
foreach script : scripts
  script_paths += meson.current_source_dir() / script + '.t'
endforeach
test('stub.t', perl, args: [perl_options, files('stub.t'), script_paths], env: test_environment,
  depends: tracks_test_programs ? test_dependencies : [], suite: 'program', timeout: 900)

alias_target('development', development, test_dependencies)
