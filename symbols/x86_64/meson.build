sources += files(
  'code.c',
  'cold.c',
  'gaps.c',
  'ifunc.c',
  'orc.c',
  'plt.c',
  'prologue.c',
  'vdso.c',
)

# Debian's Zydis has no pkg-config file.
zydis = dependency('zydis', required: false)
if not zydis.found()
  zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h', required: false)
endif
if not zydis.found()
  zydis = dependency('zydis')
endif
deps += zydis
