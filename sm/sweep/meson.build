sm_sources += files('addresses.c', 'configure.c', 'counters.c', 'discover.c', 'flapping.c',
  'links.c', 'probe.c', 'tables.c', 'watch.c')
