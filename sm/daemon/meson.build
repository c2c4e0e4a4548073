daemon_sources += files('inbox.c', 'job.c', 'log.c', 'main.c', 'notify.c', 'socket.c', 'storage.c')

# ibsmquery writes one too, when it imports LIDs.
sm_sources += files('state_file.c')

subdir('systemd')
