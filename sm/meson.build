# From the bottom up: each folder is a library, and uses only folders that come before it.
foreach folder : ['fabric', 'cabling', 'config', 'intent', 'protocol', 'context', 'held', 'smp',
                  'election', 'policy', 'mcast', 'sa', 'vendor', 'discover', 'program', 'sweep',
                  'control', 'daemon']
  subdir(folder)
endforeach

# The whole manager without its daemon, as the model runs it.
sm = control

ibsmd = executable('ibsmd', 'daemon/main.c',
  dependencies: daemon,
  install: true,
  install_dir: get_option('sbindir'))
