needs = [fabric, cc.find_library('csv', has_headers: 'csv.h')]
cabling = declare_dependency(
  link_with: static_library('cabling', 'compare.c', 'identify.c', 'names.c', 'plan.c',
    'sentences.c', 'sheet.c',
    dependencies: needs),
  dependencies: needs)
