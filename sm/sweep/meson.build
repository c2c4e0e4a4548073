sm_sources += files('counters.c')
