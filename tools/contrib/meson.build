configure_file(input: 'ibsm-metrics.service.in', output: 'ibsm-metrics.service',
  configuration: {'ibsmquery': get_option('prefix') / get_option('bindir') / 'ibsmquery'},
  install_dir: get_option('unit_dir'))
install_data('ibsm-metrics.timer', install_dir: get_option('unit_dir'))
install_data('ibsm.dashboard.json', 'ibsm.rules.yml', 'slurm-epilog', 'slurm-prolog',
  'slurm-routes-epilog', 'slurm-routes-prolog',
  install_dir: get_option('datadir') / 'ibsm')
install_data('ibsmquery.bash', rename: 'ibsmquery',
  install_dir: get_option('datadir') / 'bash-completion/completions')
