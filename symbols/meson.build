sources += files(
  'fetch.c',
  'jit.c',
  'moved.c',
  'object.c',
  'perfmap.c',
  'process.c',
  'root.c',
  'space.c',
  'symbolizer.c',
  'vdso.c',
  'elf/debugfile.c',
  'elf/demangle.c',
  'elf/dynamic.c',
  'elf/elfcopy.c',
  'elf/elffile.c',
  'elf/ifunc.c',
  'elf/lines.c',
  'elf/plt.c',
  'elf/symtab.c',
  'elf/usdt.c',
  'kernel/kallsyms.c',
  'kernel/kallsyms_packed.c',
  'kernel/vmlinux.c',
  'runtime/method.c',
  'runtime/runtime.c',
  'unwind/cfi.c',
  'unwind/gaps.c',
  'unwind/tables.c',
  'unwind/unwinder.c',
  'unwind/user_stack.c',
)

# libiberty exists only as an archive. libdw loads liblzma anyway.
deps += [
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  dependency('liblzma'),
  dependency('dl'),
]

subdir('runtime/go')
subdir('runtime/hotspot')
subdir('runtime/python')
subdir(arch)
