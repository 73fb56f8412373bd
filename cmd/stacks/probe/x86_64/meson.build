sources += files(
  'avx.c',
  'nop.c',
)
