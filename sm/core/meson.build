sm_sources += files('announce.c', 'commands.c', 'events.c', 'exchange.c', 'keys.c', 'planning.c',
  'reach.c', 'rehearsal.c', 'round.c', 'saving.c', 'scheduler.c', 'service.c', 'sm.c', 'stages.c', 'stored.c',
  'traps.c')
