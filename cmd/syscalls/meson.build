sources += files(
  'check.c',
  'complete.c',
  'parse.c',
  'syscalls.c',
)
