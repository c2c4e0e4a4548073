needs = [fabric, jansson]
protocol = declare_dependency(
  link_with: static_library('protocol', 'buffer.c', 'hostlist.c', 'protocol.c', 'snapshot.c',
    dependencies: needs),
  dependencies: needs)
