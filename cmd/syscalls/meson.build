add_project_arguments('-DHAVE_SYSCALLS', language: 'c')
sources += files(
  'check.c',
  'complete.c',
  'parse.c',
  'syscalls.c',
)
