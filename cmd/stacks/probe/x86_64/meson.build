sources += files(
  'avx.c',
  'flow.c',
  'nop.c',
  'stack_check.c',
)
