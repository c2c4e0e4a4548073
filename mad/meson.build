mad = declare_dependency(
  link_with: static_library('mad',
    'speed.c',
    include_directories: root,
    dependencies: [umad, ibmad]),
  include_directories: root,
  dependencies: [umad, ibmad])
