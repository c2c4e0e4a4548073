sm_sources += files('addresses.c', 'configure.c', 'counters.c', 'discover.c', 'flapping.c',
  'links.c', 'nodes.c', 'overdue.c', 'ports.c', 'probe.c', 'tables.c', 'watch.c')
sm_sources += files('vendor.c', 'vendor_adaptive.c', 'vendor_planes.c', 'vendor_ports.c',
  'vendor_virtual.c', 'vendor_stages.c')
