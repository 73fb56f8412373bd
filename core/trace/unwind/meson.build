sources += files(
  'copy.c',
  'kernel_tables.c',
  'known.c',
  'processes.c',
  'sideband.c',
  'sites.c',
  'user_stacks.c',
)
