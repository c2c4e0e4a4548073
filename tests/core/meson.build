scenes = static_library('scenes', 'scenes.c', dependencies: model_testing)

foreach name : ['start', 'hardware', 'repair', 'faults', 'election', 'unresponsive', 'reregister']
  test('core_' + name,
    executable('test_' + name, 'test_' + name + '.c', link_with: scenes, dependencies: model_testing),
    suite: 'core')
endforeach
