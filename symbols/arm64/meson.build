sources += files(
  'code.c',
  'cold.c',
  'effects.c',
  'gaps.c',
  'ifunc.c',
  'plt.c',
  'rules.c',
  'vdso.c',
)
