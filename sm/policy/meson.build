sm_sources += files('congestion.c', 'inherit.c', 'pkeys.c', 'policy.c', 'qos.c')
