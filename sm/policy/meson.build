sm_sources += files('congestion.c', 'inherit.c', 'lanes.c', 'pkeys.c', 'policy.c', 'qos.c')
