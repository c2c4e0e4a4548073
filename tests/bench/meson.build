# The instruments of tests/bench/run.
shared_module('tap', 'tap.c',
  include_directories: root,
  dependencies: [umad, threads, cc.find_library('dl', required: false)])
executable('client', 'client.c', dependencies: mad)
