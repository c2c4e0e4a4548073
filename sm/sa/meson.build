sm_sources += files(
  'groups.c', 'joins.c', 'look_ups.c', 'mft.c', 'paths.c', 'query.c', 'records.c', 'reports.c',
  'sa.c', 'services.c', 'trees.c')
