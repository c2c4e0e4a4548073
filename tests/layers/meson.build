test('layers', find_program('python3'),
  args: ['-B', files('test_layers.py'), '-v'],
  env: {'IBSMQUERY': ibsmquery.full_path(), 'IBSMD': ibsmd.full_path()},
  depends: [ibsmquery, ibsmd],
  suite: 'layers')

test('transitions',
  executable('test_transitions', 'test_transitions.c', dependencies: [election, cmocka]),
  suite: 'layers')
