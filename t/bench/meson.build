development += executable('many_cpus', 'many_cpus.c',
  include_directories: includes,
  link_with: core,
  dependencies: libraries,
  build_by_default: false)
