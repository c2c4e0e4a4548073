# It needs only libc, so that every other folder may use it.
base = declare_dependency(
  include_directories: root,
  link_with: static_library('base', 'index.c', 'lines.c', 'memory.c', 'sets.c', 'text.c',
    include_directories: root))
