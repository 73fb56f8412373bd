sources += files(
  'copy.c',
  'kernel_tables.c',
  'processes.c',
  'sideband.c',
  'sites.c',
  'user_stacks.c',
)
