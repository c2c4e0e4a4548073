executable('simulate', 'fabrics.c', 'schedule.c', 'simulate.c', dependencies: model)

test('soak', executable('soak', 'soak.c', dependencies: model), suite: 'model')

foreach name : ['every_mad', 'planted']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: model_testing),
    suite: 'model',
    timeout: 120)
endforeach

executable('model_benchmark', 'benchmark.c', dependencies: model)
