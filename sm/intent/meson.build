needs = [config, fabric]
intent = declare_dependency(
  link_with: static_library('intent', 'codec.c', 'drains.c', 'intent.c', 'jobs.c', 'lids.c',
    'merge.c', 'partitions.c',
    'state_file.c', 'stored.c', 'tenants.c', 'version_1.c', 'words.c',
    dependencies: needs),
  dependencies: needs)
