needs = [sweep]
control = declare_dependency(
  link_with: static_library('control', 'jobs.c', 'ports.c', 'request.c', 'snapshot.c', 'tenants.c',
    dependencies: needs),
  dependencies: needs)
