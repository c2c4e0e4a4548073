sm_sources += files('sa.c')
