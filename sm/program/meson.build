needs = [discover]
program = declare_dependency(
  link_with: static_library('program', 'addresses.c', 'audit.c', 'congestion.c', 'lft.c',
    'lft_reading.c', 'mft.c', 'pkeys.c', 'physical_state.c', 'port_info.c', 'program.c', 'qos.c', 'switch_info.c',
    dependencies: needs),
  dependencies: needs)
