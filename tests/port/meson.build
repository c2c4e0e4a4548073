foreach name : ['port', 'own_port']
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name), 'umad.c',
      dependencies: [daemon, cmocka],
      link_args: '-Wl,--wrap=open,--wrap=close',
      override_options: 'b_lto=false'),
    suite: 'port')
endforeach
