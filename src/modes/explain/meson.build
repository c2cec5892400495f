sources += files('call_count.c', 'exclusive_time.c', 'explain_report.c', 'explain_run.c',
  'plan_correction.c', 'plan_input.c', 'plan_reader.c', 'plan_text_parser.c', 'plan_tree.c')
json_sources += files('explain_json.c', 'plan_json_parser.c')
