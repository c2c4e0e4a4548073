needs = [context, held]
mcast = declare_dependency(
  link_with: static_library('mcast', 'mft.c', 'trees.c',
    dependencies: needs),
  dependencies: needs)
