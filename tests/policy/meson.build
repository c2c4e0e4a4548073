foreach name : ['partitions', 'traffic', 'lanes', 'm_key']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [config_files, model_testing]),
    suite: 'policy')
endforeach
