routing_judge = static_library('routing_judge', 'judge.c', 'net.c',
  dependencies: [routing, cmocka])

foreach name : ['adopt', 'check', 'immutable', 'plan', 'repair']
  test('routing_' + name,
    executable('test_routing_' + name, 'test_' + name + '.c',
      dependencies: [routing, cmocka, threads],
      link_with: routing_judge),
    suite: 'routing',
    timeout: 120)
endforeach

bench_plan = executable('bench_plan', 'bench_plan.c', dependencies: routing)
