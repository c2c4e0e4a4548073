targets = declare_dependency(
  link_whole: static_library('targets',
    'copies.c',
    'entry.c',
    'fabric.c',
    'files.c',
    'http.c',
    'mads.c',
    'reports.c',
    'settings.c',
    'socket.c',
    dependencies: [http, model]),
  link_args: ['-Wl,--wrap=access,--wrap=lines_open,--wrap=read_file,--wrap=read_marked_file',
    '-Wl,--wrap=lines_visit,--wrap=client_ask,--wrap=client_snapshot,--wrap=users_admit'],
  dependencies: [http, model])

fuzz = executable('fuzz', 'driver.c', dependencies: targets)
foreach name : ['smp', 'answers', 'sa', 'socket', 'ini', 'partitions', 'names', 'import', 'state',
                'capture', 'tables', 'snapshot', 'copy', 'http', 'sheet']
  test('fuzz_' + name, fuzz, env: {'FUZZ_TARGET': name}, suite: 'fuzz')
endforeach

# See the script `run`.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('libfuzzer', link_args: '-fsanitize=fuzzer', dependencies: targets)
endif

test('limits',
  executable('test_limits', 'test_limits.c',
    c_args: get_option('b_sanitize').contains('address') ? '-DSANITIZED=1' : '-DSANITIZED=0',
    dependencies: [query, config_files, model_testing]),
  suite: 'fuzz')
