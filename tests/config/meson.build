config_files = declare_dependency(
  link_with: static_library('config_files', 'files.c', dependencies: sm),
  dependencies: sm)

foreach name : ['config', 'partitions_conf', 'import']
  test(name,
    executable('test_' + name, 'test_' + name + '.c',
      c_args: '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
      dependencies: [config_files, query, cmocka]),
    suite: 'config')
endforeach
