# One text gives both units, so that they cannot drift apart.
units = {
  'ibsmd.service': {'on_port': '', 'flags': ''},
  'ibsmd@.service': {'on_port': ' on port %i', 'flags': ' --guid %i'},
}
foreach name, words : units
  configure_file(input: 'ibsmd.service.in', output: name,
    configuration: words + {'ibsmd': get_option('prefix') / get_option('sbindir') / 'ibsmd'},
    install_dir: get_option('unit_dir'))
endforeach
