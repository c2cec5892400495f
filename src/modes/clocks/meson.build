sources += files('clock_benchmark.c', 'clocks_report.c', 'clocks_run.c',
  'postgres_report.c')
json_sources += files('clocks_json.c')
