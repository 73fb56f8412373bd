sources += files(
  'cfi.c',
  'code.c',
  'gaps.c',
  'ifunc.c',
  'orc.c',
  'plt.c',
  'prologue.c',
  'vdso.c',
)
