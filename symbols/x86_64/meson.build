sources += files(
  'cfi.c',
  'code.c',
  'gaps.c',
  'ifunc.c',
  'plt.c',
  'prologue.c',
  'vdso.c',
)
