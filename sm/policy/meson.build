sm_sources += files('congestion.c', 'pkeys.c', 'policy.c', 'qos.c')
