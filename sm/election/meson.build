sm_sources += files('election.c', 'peers.c', 'sminfo.c')
