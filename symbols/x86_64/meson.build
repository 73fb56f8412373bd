sources += files(
  'code.c',
  'cold.c',
  'gaps.c',
  'ifunc.c',
  'plt.c',
  'prologue.c',
  'vdso.c',
)
