sources += files(
  'avx.c',
  'flow.c',
  'nop.c',
)
