sm_sources = []
daemon_sources = []
foreach folder : ['config', 'fabric', 'core', 'election', 'sweep', 'policy', 'sa', 'control',
                  'daemon']
  subdir(folder)
endforeach

sm_needs = [base, mad, routing, inih, jansson]
sm = declare_dependency(
  link_with: static_library('sm', sm_sources, dependencies: sm_needs),
  dependencies: sm_needs)

daemon_needs = [sm, ev, threads]
daemon = declare_dependency(
  link_with: static_library('daemon', daemon_sources, dependencies: daemon_needs),
  dependencies: daemon_needs)

ibsmd = executable('ibsmd', 'daemon/main.c',
  dependencies: daemon,
  install: true,
  install_dir: get_option('sbindir'))
