sources += files(
  'calls.c',
  'ptrace.c',
  'tracee.c',
)
