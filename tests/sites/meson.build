# The files that sites already have, and the programs that they run beside the manager.
beside = environment({'PYTHONDONTWRITEBYTECODE': '1', 'IBSMQUERY': ibsmquery.full_path()})
beside.prepend('PATH', meson.project_build_root() / 'sm', meson.project_build_root() / 'tools')
beside.prepend('PYTHONPATH', meson.project_source_root() / 'tools',
  meson.project_source_root() / 'tests/tools', meson.project_source_root() / 'tests/ibsim')

foreach name : ['captures', 'import', 'slurm', 'monitoring']
  test('sites_' + name, find_program('python3'),
    args: ['-m', 'unittest', '-v', 'test_' + name],
    workdir: meson.current_source_dir(),
    env: beside,
    depends: [ibsmd, ibsmquery],
    suite: 'sites',
    timeout: 180)
endforeach

test('sites_dry_run',
  executable('test_dry_run', 'test_dry_run.c', '../vendor/nvidia.c',
    link_with: scenes,
    dependencies: [config_files, serving]),
  suite: 'sites')
