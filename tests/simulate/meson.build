simulate = executable('simulate', 'fabrics.c', 'schedule.c', 'simulate.c', dependencies: model)

# A sanitizer's report ends in abort(), on which the program prints its seed.
test('simulate', simulate,
  env: ['ASAN_OPTIONS=abort_on_error=1', 'UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1'],
  suite: 'model',
  timeout: 120)

# Schedules that once found a fault in the manager. They mean the same only while the draws do.
foreach seed : ['4757', '10905', '12365', '16235', '19126', '27456', '28568', '32610', '50858',
  '52829', '59058', '60392', '63981', '73613', '74807', '87102', '88376', '97872', '202970',
  '401309']
  test('simulate_' + seed, simulate, args: ['--seed', seed, '--schedules', '1'], suite: 'model')
endforeach

test('soak', executable('soak', 'soak.c', dependencies: model), suite: 'model')

foreach name : ['every_mad', 'planted']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: model_testing),
    suite: 'model',
    timeout: 120)
endforeach

executable('model_benchmark', 'benchmark.c', dependencies: model)
