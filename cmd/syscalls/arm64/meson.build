sources += files(
  'calls.c',
  'kvm.c',
  'ptrace.c',
  'tracee.c',
)
