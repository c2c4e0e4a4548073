# The programs are found on PATH, so these tests can judge an installed copy too.
on_ibsim = environment({'PYTHONDONTWRITEBYTECODE': '1'})
on_ibsim.prepend('PATH', meson.project_build_root() / 'sm', meson.project_build_root() / 'tools',
  meson.project_build_root() / 'tools/http')
on_ibsim.prepend('PYTHONPATH', meson.project_source_root() / 'tools')

names = ['fabric', 'service', 'state', 'election', 'stalls', 'tools', 'http', 'guide']
programs = [ibsmd, ibsmquery, ibsm_http]
if get_option('b_sanitize') == 'thread'
  names = ['threads']
  programs = [ibsmd]
endif

foreach name : names
  test('ibsim_' + name, find_program('python3'),
    args: ['-m', 'unittest', '-v', 'test_' + name],
    workdir: meson.current_source_dir(),
    env: on_ibsim,
    depends: programs,
    suite: 'ibsim',
    timeout: 180)
endforeach
