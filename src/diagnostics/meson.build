sources += files('benchmark_rules.c', 'bucket_rules.c', 'clock_checks.c', 'event_rules.c',
  'evidence.c', 'fault_advice.c', 'finding_merge.c', 'plan_rules.c', 'postgres_advice.c',
  'property_rules.c', 'rate_rules.c', 'storage_rules.c')
json_sources += files('comparison_rules.c')
