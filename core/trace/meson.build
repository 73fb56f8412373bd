sources += files(
  'cgroup.c',
  'features.c',
  'loader.c',
  'ring.c',
  'session.c',
  'spawn.c',
  'stream.c',
  'target.c',
)

subdir('unwind')
