cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

subdir('model')
subdir('core')
subdir('simulate')
subdir('routing')
subdir('config')
subdir('sa')
subdir('policy')
subdir('port')
subdir('ibsim')
