sources += files(
  'rules.c',
)
