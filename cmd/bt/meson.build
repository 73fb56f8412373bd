sources += files(
  'bt.c',
  'filter.c',
  'group.c',
  'print_x86.c',
  'record.c',
  'report.c',
  'user.c',
)
