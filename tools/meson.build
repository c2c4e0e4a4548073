# All but main(), so that tests can call the readers.
query_needs = [sm, ev, cc.find_library('m', required: false)]
query = declare_dependency(
  link_with: static_library('query',
    'analysis/findings.c',
    'analysis/hostlist.c',
    'analysis/layout.c',
    'analysis/naming.c',
    'analysis/plan.c',
    'analysis/readings.c',
    'analysis/shape.c',
    'analysis/symmetry.c',
    'command_line.c',
    'commands/check.c',
    'commands/control.c',
    'commands/counters.c',
    'commands/diff.c',
    'commands/events.c',
    'commands/export.c',
    'commands/lists.c',
    'commands/load.c',
    'commands/map.c',
    'commands/metrics.c',
    'commands/slurm.c',
    'commands/status.c',
    'commands/tenants.c',
    'commands/trace.c',
    'commands/whatif.c',
    'input/capture.c',
    'input/client.c',
    'input/scan.c',
    'input/snapshot.c',
    'input/subnet.c',
    'input/tables.c',
    'query.c',
    'render.c',
    dependencies: query_needs),
  dependencies: query_needs)

ibsmquery = executable('ibsmquery', 'main.c', 'import_opensm.c', 'opensm_conf.c',
  dependencies: query,
  install: true)

subdir('contrib')
