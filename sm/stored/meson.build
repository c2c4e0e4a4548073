needs = [config, fabric]
stored = declare_dependency(
  link_with: static_library('stored', 'state_file.c', 'stored.c',
    dependencies: needs),
  dependencies: needs)
