# What tests/linux/run puts into its guest. It builds the driver itself, against the guest's kernel.
executable('fabric',
  'fabric/agents.c', 'fabric/forwarding.c', 'fabric/links.c', 'fabric/main.c',
  'fabric/port_info.c', 'fabric/power.c', 'fabric/traps.c',
  # Packets are bytes, which it reads in place as MADs.
  c_args: '-fno-strict-aliasing',
  include_directories: root,
  dependencies: [umad, ibmad])
executable('ask', 'guest/ask.c', dependencies: umad)
executable('connect', 'guest/connect.c')
