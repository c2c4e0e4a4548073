needs = [stored]
context = declare_dependency(
  link_with: static_library('context', 'changes.c', 'context.c', 'events.c',
    dependencies: needs),
  dependencies: needs)
