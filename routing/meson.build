routing = declare_dependency(
  include_directories: root,
  link_with: static_library('routing',
    'adopt.c', 'audit.c', 'bandwidth.c', 'cabling.c', 'check.c', 'columns.c', 'homes.c', 'mend.c',
    'order.c', 'plan.c', 'ranks.c', 'router.c', 'survey.c', 'trees.c', 'walk.c',
    include_directories: root))
