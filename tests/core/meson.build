scenes = static_library('scenes', 'scenes.c', dependencies: model_testing)

foreach name : ['start', 'hardware', 'repair', 'faults', 'election', 'unresponsive', 'reregister',
  'live_tables', 'takeover', 'unseen', 'lapses']
  test('core_' + name,
    executable('test_' + name, 'test_' + name + '.c',
      link_with: scenes,
      dependencies: [config_files, model_testing]),
    suite: 'core')
endforeach

# No known fabric makes the router fail its own check, so this test stands between it and the manager.
test('core_unsound',
  executable('test_unsound', 'test_unsound.c',
    link_with: scenes,
    link_args: '-Wl,--wrap=plan_result',
    override_options: 'b_lto=false',
    dependencies: model_testing),
  suite: 'core')
