opensm_sources = files(
  'conf_file.c',
  'import.c',
  'losses.c',
  'partitions_file.c',
  'qos_policy.c',
  'translate.c',
  'translate_qos.c')
