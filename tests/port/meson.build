test('port',
  executable('test_port', 'test_port.c', 'umad.c',
    dependencies: [mad, cmocka],
    link_args: '-Wl,--wrap=open,--wrap=close',
    override_options: 'b_lto=false'),
  suite: 'port')
