needs = [smp, zlib]
election = declare_dependency(
  link_with: static_library('election', 'copies.c', 'election.c', 'fetch.c', 'merging.c', 'peers.c', 'sminfo.c', 'transitions.c',
    dependencies: needs),
  dependencies: needs)
