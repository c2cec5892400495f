sources += files('io_benchmark.c', 'io_conclusions.c', 'io_file.c', 'io_report.c', 'io_run.c',
  'scheduler_delay.c')
json_sources += files('io_json.c')
