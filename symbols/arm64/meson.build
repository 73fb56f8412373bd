sources += files(
  'code.c',
  'cold.c',
  'effects.c',
  'gaps.c',
  'ifunc.c',
  'paths.c',
  'plt.c',
  'rules.c',
  'vdso.c',
)
