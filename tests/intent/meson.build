test('intent_merge', executable('test_merge', 'test_merge.c', dependencies: model_testing),
  suite: 'intent')

foreach name : ['pair', 'commands', 'audit', 'history', 'tenants', 'isolation', 'jobs',
  'rebalancing', 'maintenance', 'diagnosis']
  test('intent_' + name,
    executable('test_' + name, 'test_' + name + '.c', 'operator.c',
      link_with: scenes,
      dependencies: [config_files, serving]),
    env: {'IBSMQUERY': ibsmquery.full_path()},
    depends: ibsmquery,
    suite: 'intent')
endforeach
