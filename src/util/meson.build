sources += files('cpu_list.c', 'memory.c', 'statistics.c', 'text.c', 'units.c')
