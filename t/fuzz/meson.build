if cc.has_link_argument('-fsanitize=fuzzer-no-link')
  foreach target : ['plans', 'samples']
    development += executable('fuzz_' + target, target + '.c',
      include_directories: includes,
      link_with: core,
      link_args: '-fsanitize=fuzzer',
      dependencies: libraries,
      build_by_default: false)
  endforeach
endif
