serving = declare_dependency(
  link_with: static_library('serving', 'serving.c', '../../sm/daemon/socket.c',
    dependencies: [query, daemon, model_testing]),
  dependencies: [query, daemon, model_testing])

foreach name : ['live', 'counters', 'socket']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [config_files, serving]),
    env: {'IBSMQUERY': ibsmquery.full_path()},
    depends: ibsmquery,
    suite: 'tools')
endforeach

test('files', find_program('python3'),
  args: ['-B', files('test_files.py'), '-v'],
  env: {'IBSMQUERY': ibsmquery.full_path()},
  depends: ibsmquery,
  timeout: 120,
  suite: 'tools')
