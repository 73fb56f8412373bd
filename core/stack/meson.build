sources += files(
  'kernel_names.c',
  'kernel_stack.c',
  'profile.c',
  'stack.c',
  'stackmap.c',
  'format/flamegraph.c',
  'format/fold.c',
  'format/words.c',
  'user/copy.c',
  'user/kernel_runtimes.c',
  'user/kernel_tables.c',
  'user/live_mem.c',
  'user/locations.c',
  'user/processes.c',
  'user/scout.c',
  'user/user_stacks.c',
)
sources += embed.process('format/flamegraph.css', 'format/flamegraph.js')
