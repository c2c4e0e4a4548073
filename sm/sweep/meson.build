sm_sources += files('addresses.c', 'configure.c', 'counters.c', 'discover.c', 'flapping.c',
  'links.c', 'nodes.c', 'overdue.c', 'ports.c', 'probe.c', 'tables.c', 'watch.c')
