sources += files(
  'bzimage.c',
  'insn.c',
  'paging.c',
  'registers.c',
  'sample.c',
  'scan.c',
  'unwind.c',
)
