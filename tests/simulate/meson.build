simulate = executable('simulate', 'fabrics.c', 'ledger.c', 'schedule.c', 'simulate.c', 'sites.c',
  dependencies: [config_files, model])

# A sanitizer's report ends in abort(), on which the program prints its seed.
test('simulate', simulate,
  env: ['ASAN_OPTIONS=abort_on_error=1', 'UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1'],
  suite: 'model',
  timeout: 120)

test('soak', executable('soak', 'soak.c', dependencies: model), suite: 'model')

foreach name : ['every_mad', 'planted']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: model_testing),
    suite: 'model',
    timeout: 120)
endforeach

executable('model_benchmark', 'benchmark.c', dependencies: [config_files, model])
