needs = [program, protocol]
sweep = declare_dependency(
  link_with: static_library('sweep', 'cabling_watch.c', 'choosing.c', 'commands.c',
    'connectivity.c', 'maintenance.c', 'dry_run.c', 'outcomes.c', 'planning.c',
    'recording.c', 'reloading.c', 'saving.c', 'settings.c', 'unfinished.c', 'sm.c',
    'stages.c', 'jobs.c', 'rebalancing.c', 'roll.c',
    'status.c', 'sweep.c', 'tenants.c', 'verdict.c',
    dependencies: needs),
  dependencies: needs)
