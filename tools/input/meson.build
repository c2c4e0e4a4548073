input_sources = files(
  'capture.c',
  'client.c',
  'link_info.c',
  'pairs.c',
  'policy.c',
  'port_rows.c',
  'scan.c',
  'snapshot.c',
  'subnet.c',
  'tables.c')
