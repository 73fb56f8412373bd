sources += files(
  'cgroup.c',
  'features.c',
  'loader.c',
  'maps.c',
  'reader.c',
  'ring.c',
  'session.c',
  'slim_types.c',
  'source.c',
  'spawn.c',
  'spill.c',
  'stream.c',
  'target.c',
  'tracefs.c',
  'tracepoint.c',
  'waiter.c',
)

deps += dependency('threads')
deps += dependency('libzstd')
