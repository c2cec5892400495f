sources += files('instr_conclusions.c', 'instr_report.c', 'instr_run.c')
json_sources += files('instr_json.c')
