sources += files('contending_threads.c', 'counter_model.c', 'instr_benchmark.c', 'instr_results.c',
  'isolated_models.c', 'model_table.c', 'query_model.c', 'scan_model.c')
clock_readers += files('io_model.c', 'node.c', 'wait_model.c')
