daemon_sources += files('inbox.c', 'job.c', 'log.c', 'notify.c', 'own_port.c', 'port_choice.c',
  'socket.c', 'storage.c')

# ibsmquery writes one too, when it imports LIDs.
sm_sources += files('state_file.c')

subdir('systemd')
