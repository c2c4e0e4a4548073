needs = [fabric]
held = declare_dependency(
  link_with: static_library('held', 'held.c',
    dependencies: needs),
  dependencies: needs)
