sm_sources += files('config.c', 'names.c', 'options.c', 'settings.c')
