mad = declare_dependency(
  link_with: static_library('mad',
    'kernel_queue.c', 'port.c', 'smp.c', 'speed.c', 'window.c',
    include_directories: root,
    dependencies: [umad, ibmad]),
  include_directories: root,
  dependencies: [umad, ibmad])
