cabling_sources = files(
  'diff.c',
  'plan_rows.c',
  'report.c',
  'sheet_output.c',
  'ticket.c')
