sources += files(
  'helper.c',
  'mounts.c',
  'orphan.c',
  'perf_event.c',
  'privilege.c',
  'procfs.c',
  'thread.c',
  'verifier.c',
)
