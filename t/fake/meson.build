faults = files('faults.c', 'intercept.c', 'script.c')

# The program linked with scripted clocks. The objects listed here override those in core.
scripted = executable('scripted', main, clock_readers, faults,
  files('scripted_core.c', 'scripted_machine.c', 'scripted_world.c'),
  include_directories: [include_directories('.'), includes],
  link_with: core,
  link_args: '-Wl,--wrap=node_stop',
  dependencies: libraries,
  build_by_default: false)

preloads = [
  shared_module('fake_clocks', faults, 'real_world.c',
    dependencies: cc.find_library('dl', required: false),
    override_options: ['b_sanitize=none'],
    build_by_default: false),
  shared_module('forbid_tsc', 'forbid_tsc.c',
    override_options: ['b_sanitize=none'],
    build_by_default: false),
]
