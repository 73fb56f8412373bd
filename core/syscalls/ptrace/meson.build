sources += files(
  'attach.c',
  'engine.c',
  'restart.c',
  'seccomp.c',
  'stacks.c',
  'stops.c',
  'tamper.c',
  'view.c',
  'x86_64.c',
)
