daemon_sources += files('socket.c')
