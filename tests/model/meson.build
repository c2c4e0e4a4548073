model = declare_dependency(
  link_with: static_library('model',
    'agent.c',
    'build.c',
    'client.c',
    'clock.c',
    'excuses.c',
    'host.c',
    'kernel.c',
    'links.c',
    'port_info.c',
    'process.c',
    'rival.c',
    'roster.c',
    'services.c',
    'tables.c',
    'traps.c',
    'vendor.c',
    'verify.c',
    'watch.c',
    'wire.c',
    dependencies: sm),
  dependencies: sm)

# For programs that are made of TESTs; see testing.h.
model_testing = declare_dependency(
  link_with: static_library('model_testing', 'testing.c', dependencies: [model, cmocka]),
  dependencies: [model, cmocka])

test('model', executable('test_model', 'test_model.c', dependencies: model_testing), suite: 'model')
