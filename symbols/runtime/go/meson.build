sources += files(
  'assembly.c',
  'go.c',
  'module.c',
  'names.c',
  'pclntab.c',
  'rules.c',
)

subdir(arch)
