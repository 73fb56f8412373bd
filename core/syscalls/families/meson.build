sources += files(
  'fdinfo.c',
  'sockdiag.c',
)
