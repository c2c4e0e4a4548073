# All but the server itself, so that requests can be fuzzed without a network.
http_needs = [query, crypt, threads]
http = declare_dependency(
  link_with: static_library('http', 'answer.c', 'pages.c', 'reply.c', 'ufm_changes.c',
    'ufm_lists.c', 'users.c',
    dependencies: http_needs),
  dependencies: http_needs)

ibsm_http = executable('ibsm-http', 'deadlines.c', 'main.c', 'server.c',
  dependencies: [http, microhttpd],
  install: true,
  install_dir: get_option('sbindir'))

configure_file(input: 'ibsm-http.service.in', output: 'ibsm-http.service',
  configuration: {'ibsm_http': get_option('prefix') / get_option('sbindir') / 'ibsm-http'},
  install_dir: get_option('unit_dir'))
