sources += files(
  'bzimage.c',
  'direct_map.c',
  'insn.c',
  'paging.c',
  'registers.c',
  'sample.c',
  'scan.c',
  'unwind.c',
)
