foreach name : ['paths', 'groups', 'trees', 'records', 'reports', 'requests', 'hosts']
  test('sa_' + name,
    executable('test_' + name, 'test_' + name + '.c', 'asking.c', dependencies: model_testing),
    suite: 'sa')
endforeach
