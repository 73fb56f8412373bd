sources += files(
  'cfi_x86.c',
  'tables.c',
  'unwinder.c',
)
