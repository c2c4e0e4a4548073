sm_sources += files(
  'groups.c', 'joins.c', 'look_ups.c', 'measures.c', 'mft.c', 'mlids.c', 'paths.c', 'query.c',
  'records.c', 'reports.c', 'sa.c', 'services.c', 'subscriptions.c', 'trees.c')
