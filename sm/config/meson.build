needs = [cabling, inih]
config = declare_dependency(
  link_with: static_library('config', 'config.c', 'node_names.c', 'opensm_flags.c',
    'opensm_partitions.c', 'partitions.c',
    'sections/class.c', 'sections/congestion.c', 'sections/global.c',
    'sections/partition.c', 'syntax/command_line.c', 'syntax/ini_file.c', 'syntax/reader.c',
    'syntax/setting.c',
    dependencies: needs),
  dependencies: needs)
