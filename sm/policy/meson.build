needs = [context, held]
policy = declare_dependency(
  link_with: static_library('policy', 'inherit.c', 'kept.c', 'key_changes.c', 'lanes.c', 'policy.c',
    dependencies: needs),
  dependencies: needs)
