test('state_format', executable('test_state', 'test_state.c', dependencies: [sm, cmocka]),
  args: files('state-1', 'state-2'),
  suite: 'formats')

test('snapshot_format', find_program('python3'),
  args: ['-B', files('test_snapshot.py'), '-v'],
  env: {'IBSMQUERY': ibsmquery.full_path()},
  depends: ibsmquery,
  suite: 'formats')
