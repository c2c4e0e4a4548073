needs = [election, policy, mcast]
sa = declare_dependency(
  link_with: static_library('sa', 'groups.c', 'joins.c', 'mlids.c', 'paths.c', 'query.c',
    'records.c', 'reports.c', 'sa.c', 'selectors.c', 'service.c', 'services.c', 'subscriptions.c',
    'table_reads.c',
    dependencies: needs),
  dependencies: needs)
