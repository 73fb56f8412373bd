sources += files(
  'insn.c',
  'orc.c',
  'paging.c',
  'processor.c',
  'registers.c',
  'scan.c',
  'unwind.c',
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
