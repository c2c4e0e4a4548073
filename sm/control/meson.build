sm_sources += files('buffer.c', 'request.c', 'snapshot.c', 'status.c')
