routing = declare_dependency(
  include_directories: root,
  link_with: static_library('routing',
    'check.c', 'router.c', 'walk.c',
    include_directories: root))
