needs = [smp, zlib]
election = declare_dependency(
  link_with: static_library('election', 'copies.c', 'deciding.c', 'election.c', 'fetch.c',
    'leaving.c', 'merging.c', 'peers.c', 'sminfo.c', 'transitions.c',
    dependencies: needs),
  dependencies: needs)
