sm_sources += files('fabric.c', 'graph.c', 'lids.c', 'path.c', 'vendor.c')
