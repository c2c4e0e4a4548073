needs = [intent]
context = declare_dependency(
  link_with: static_library('context', 'changes.c', 'context.c', 'events.c', 'history.c',
    dependencies: needs),
  dependencies: needs)
