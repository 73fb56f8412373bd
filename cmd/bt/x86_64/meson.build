sources += files(
  'bzimage.c',
  'insn.c',
  'paging.c',
  'sample.c',
  'scan.c',
  'unwind.c',
)
