sm_sources += files('index.c', 'lines.c', 'memory.c', 'text.c')
