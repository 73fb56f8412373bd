sources += files(
  'go.c',
  'module.c',
  'names.c',
  'pclntab.c',
)

subdir(arch)
