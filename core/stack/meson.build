sources += files(
  'kernel_names.c',
  'kernel_stack.c',
  'profile.c',
  'stackmap.c',
  'user/copy.c',
  'user/kernel_tables.c',
  'user/known.c',
  'user/processes.c',
  'user/sideband.c',
  'user/sites.c',
  'user/user_stacks.c',
)
