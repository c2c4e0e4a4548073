needs = [smp]
election = declare_dependency(
  link_with: static_library('election', 'election.c', 'peers.c', 'sminfo.c', 'transitions.c',
    dependencies: needs),
  dependencies: needs)
