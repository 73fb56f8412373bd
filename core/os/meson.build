sources += files(
  'helper.c',
  'orphan.c',
  'perf_event.c',
  'privilege.c',
  'procfs.c',
)
