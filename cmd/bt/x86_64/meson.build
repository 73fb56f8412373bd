sources += files(
  'bzimage.c',
  'insn.c',
  'paging.c',
  'print.c',
  'sample.c',
  'scan.c',
  'unwind.c',
)
