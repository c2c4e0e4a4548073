sm_sources += files('events.c')
