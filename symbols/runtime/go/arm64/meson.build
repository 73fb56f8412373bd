sources += files(
  'assembly.c',
  'layout.c',
  'rules.c',
)
