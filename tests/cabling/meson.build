foreach name : ['sheets', 'differences', 'report']
  test(name, find_program('python3'),
    args: ['-B', files('test_' + name + '.py'), '-v'],
    env: {'IBSMQUERY': ibsmquery.full_path()},
    depends: ibsmquery,
    timeout: 120,
    suite: 'cabling')
endforeach

test('managed',
  executable('test_managed', 'test_managed.c', dependencies: [config_files, serving]),
  env: {'IBSMQUERY': ibsmquery.full_path()},
  depends: ibsmquery,
  suite: 'cabling')
