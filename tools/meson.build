subdir('cabling')
subdir('input')
subdir('opensm')

# All but main(), so that tests can call the readers.
query_needs = [cabling, intent, protocol, ev, cc.find_library('m', required: false)]
query = declare_dependency(
  link_with: static_library('query',
    'analysis/counts.c',
    'analysis/findings.c',
    'analysis/flows.c',
    'analysis/isolation.c',
    'analysis/layout.c',
    'analysis/naming.c',
    'analysis/parts.c',
    'analysis/plan.c',
    'analysis/rails.c',
    'analysis/rating.c',
    'analysis/readings.c',
    'analysis/servers.c',
    'analysis/settings.c',
    'analysis/symmetry.c',
    'analysis/tiers.c',
    'collective.c',
    'command_line.c',
    'commands/check.c',
    'commands/control.c',
    'commands/counters.c',
    'commands/events.c',
    'commands/export.c',
    'commands/health.c',
    'commands/isolation.c',
    'commands/jobs.c',
    'commands/lists.c',
    'commands/load.c',
    'commands/maintenance.c',
    'commands/map.c',
    'commands/members.c',
    'commands/metrics.c',
    'commands/partition.c',
    'commands/slurm.c',
    'commands/status.c',
    'commands/trace.c',
    'commands/users.c',
    'commands/whatif.c',
    'finding_rows.c',
    'outcome.c',
    'place.c',
    'query.c',
    'render.c',
    'result.c',
    'scope.c',
    'source.c',
    cabling_sources,
    input_sources,
    opensm_sources,
    dependencies: query_needs),
  dependencies: query_needs)

ibsmquery = executable('ibsmquery', 'main.c',
  dependencies: query,
  install: true)

subdir('http')
subdir('contrib')
