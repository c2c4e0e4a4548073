needs = [sa, vendor]
discover = declare_dependency(
  link_with: static_library('discover', 'counters.c', 'discovery.c', 'faults.c', 'flapping.c', 'gone.c',
    'light_sweep.c', 'links.c', 'neighbour.c', 'node_description.c', 'nodes.c', 'overdue.c',
    'port_info.c', 'replacement.c', 'switch_info.c', 'traps.c',
    dependencies: needs),
  dependencies: needs)
