needs = [context, held]
policy = declare_dependency(
  link_with: static_library('policy', 'inherit.c', 'kept.c', 'key_changes.c', 'lanes.c', 'policy.c',
    'tenants.c',
    dependencies: needs),
  dependencies: needs)
