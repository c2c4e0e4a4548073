project('ibsm', 'c',
  version: '0.2.0',
  license: 'BSD-2-Clause',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  # ibsim's preload library wraps open() but not open64().
  '-U_FILE_OFFSET_BITS',
  '-DIBSM_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments('-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla'),
  language: 'c')

root = include_directories('.')
umad = dependency('libibumad', include_type: 'system')
ibmad = dependency('libibmad', include_type: 'system')
inih = dependency('inih')
jansson = dependency('jansson')
threads = dependency('threads')
zlib = dependency('zlib')
microhttpd = dependency('libmicrohttpd', include_type: 'system')
crypt = dependency('libcrypt')
ev = cc.find_library('ev', has_headers: 'ev.h')

subdir('sm/base')
subdir('mad')
subdir('routing')
subdir('sm')
subdir('tools')
subdir('man')
subdir('tests')
