sources += files(
  'debugfile.c',
  'debuginfod.c',
  'demangle.c',
  'dynamic.c',
  'elffile.c',
  'ifunc_x86.c',
  'kallsyms.c',
  'kallsyms_packed.c',
  'lines.c',
  'object.c',
  'perfmap.c',
  'process.c',
  'root.c',
  'space.c',
  'symbolizer.c',
  'symtab.c',
  'usdt.c',
  'vdso_x86.c',
  'vmlinux.c',
)

# libiberty exists only as an archive. libdw loads liblzma anyway.
deps += [
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  dependency('liblzma'),
  dependency('dl'),
]

subdir('orc')
subdir('unwind')
