needs = [base, mad, routing]
fabric = declare_dependency(
  link_with: static_library('fabric', 'fabric.c', 'graph.c', 'lids.c', 'names.c', 'path.c', 'servers.c',
    'tables.c', 'vendor.c',
    dependencies: needs),
  dependencies: needs)
