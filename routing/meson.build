routing = declare_dependency(
  dependencies: [base, threads],
  link_with: static_library('routing',
    'graph.c', 'job.c', 'plan.c', 'entries.c',
    'router.c', 'state.c', 'cabling.c', 'lid_routes.c', 'validate.c',
    'tiers.c', 'order.c', 'ranks.c', 'down_paths.c', 'candidates.c', 'ports.c', 'trees.c',
    'flows.c', 'steering.c', 'repair.c', 'recompute.c',
    'adopt.c', 'found_tables.c', 'foreign.c',
    'review.c', 'rating.c', 'check.c', 'bandwidth.c', 'walk.c',
    dependencies: base))
