sources += files('assembly_listing.c', 'bucket_benchmark.c', 'bucket_inputs.c',
  'buckets_conclusions.c', 'buckets_report.c', 'buckets_results.c', 'buckets_run.c',
  'compiler_command.c', 'samples_report.c')
json_sources += files('buckets_json.c', 'samples_json.c')

if not can_load_code
  sources += files('module_loader_none.c')
else
  sources += files('candidate_verification.c', 'module_compiler.c', 'module_loader.c',
    'module_source.c')
  libraries += cc.find_library('dl', required: false)
endif
