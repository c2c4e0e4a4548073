sm_sources += files('policy.c')
