needs = [control, ev, threads]
daemon = declare_dependency(
  link_with: static_library('daemon', 'inbox.c', 'job.c', 'loader.c', 'log.c', 'notify.c', 'own_port.c',
    'port_choice.c', 'socket.c', 'storage.c',
    dependencies: needs),
  dependencies: needs)

subdir('systemd')
