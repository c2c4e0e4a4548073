sm_sources += files(
  'config.c', 'flags.c', 'ini_file.c', 'names.c', 'options.c', 'partitions.c',
  'partitions_conf.c', 'sections.c', 'settings.c')
