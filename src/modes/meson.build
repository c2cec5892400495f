sources += files('event_log.c', 'session.c')

foreach directory : ['clocks', 'buckets', 'instr', 'io', 'explain', 'compare']
  subdir(directory)
endforeach
