read_counter = shared_module('read_counter', 'read_counter.c',
  dependencies: cc.find_library('dl', required: false),
  override_options: ['b_sanitize=none'],
  build_by_default: false)
