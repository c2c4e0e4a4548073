sm_sources += files('announce.c', 'commands.c', 'election.c', 'events.c', 'exchange.c', 'keys.c',
  'peers.c', 'planning.c', 'reach.c', 'rehearsal.c', 'round.c', 'saving.c', 'scheduler.c', 'sm.c',
  'sminfo.c', 'stages.c', 'stored.c', 'traps.c')
