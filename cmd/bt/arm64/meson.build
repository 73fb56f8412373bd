sources += files(
  'insn.c',
  'paging.c',
  'processor.c',
  'registers.c',
  'unwind.c',
  'variables.c',
)
