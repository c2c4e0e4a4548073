needs = [context]
smp = declare_dependency(
  link_with: static_library('smp', 'deferred.c', 'dr_path.c', 'm_key.c', 'scheduler.c',
    'transaction.c',
    dependencies: needs),
  dependencies: needs)
