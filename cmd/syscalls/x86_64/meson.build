sources += files(
  'calls.c',
  'tracee.c',
)
