sources += files('bench_timer.c', 'contention.c', 'core_probe.c', 'harness.c', 'probes.c', 'timings.c')
