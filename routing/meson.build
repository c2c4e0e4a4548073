routing = declare_dependency(
  dependencies: base,
  link_with: static_library('routing',
    'router.c', 'state.c', 'cabling.c', 'columns.c', 'survey.c',
    'tiers.c', 'order.c', 'ranks.c', 'homes.c', 'candidates.c', 'ports.c', 'trees.c',
    'repair.c', 'settle.c',
    'adopt.c', 'audit.c', 'foreign.c',
    'check.c', 'bandwidth.c', 'walk.c',
    dependencies: base))
