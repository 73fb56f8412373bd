sources += files(
  'cgroup.c',
  'features.c',
  'loader.c',
  'pattern.c',
  'probe.c',
  'probe_kernel.c',
  'probe_timer.c',
  'probe_tracepoint.c',
  'ring.c',
  'session.c',
  'spawn.c',
  'stream.c',
  'target.c',
  'tracefs.c',
)

subdir('unwind')
