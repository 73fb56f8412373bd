project('ktrace', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

# By meson's name for it: what each processor's folders are called (core/arch/arch.h), and
# libbpf's name for it.
processors = {
  'x86_64': {'folder': 'x86_64', 'libbpf': 'x86'},
  'aarch64': {'folder': 'arm64', 'libbpf': 'arm64'},
}
if host_machine.cpu_family() not in processors or host_machine.endian() != 'little'
  error('ktrace runs on little-endian @0@, not on @1@. docs/architecture.md lists what a port must add.'.format(
    ' and '.join(processors.keys()), host_machine.cpu()))
endif
processor = processors[host_machine.cpu_family()]
arch = processor['folder']

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DARCH=' + arch, '-DKTRACE_VERSION="@0@"'.format(meson.project_version()),
  '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wvla',
  '-Wno-format-nonliteral', '-Wno-missing-field-initializers', '-Wno-unused-parameter',
  '-fstack-protector-strong',
  '-fsigned-char', # as on x86-64 and in BPF, so that the tests speak for every processor
  language: 'c',
)

# -Dprefer_static=true makes one file that needs no library at run time.
static = get_option('prefer_static')
if static
  add_project_arguments('-DKTRACE_STATIC', '-ffunction-sections', '-fdata-sections', language: 'c')
  add_project_link_arguments('-static-pie', '-Wl,--gc-sections',
    cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs'), language: 'c')
endif

libbpf = dependency('libbpf', version: '>=1.1')
libelf = dependency('libelf')
libdw = dependency('libdw')
cc.check_header('uthash.h', required: true)

# Each folder adds its files to `sources` and the libraries that only it needs to `deps`.
sources = []
deps = [libbpf, libelf, libdw]
top = include_directories('.')
subcommands = ['exit', 'bio', 'stacks', 'syscalls', 'bt']

# embed.process('NAME') gives NAME.inc: the file's bytes, to initialise an array with.
embed = generator(find_program('sh'), output: '@PLAINNAME@.inc', capture: true,
  arguments: ['-c', 'od -An -v -tx1 "$1" | sed "s/[0-9a-f][0-9a-f]/0x&,/g"', 'sh', '@INPUT@'])

subdir('bpf')
subdir('core/base')
subdir('core/os')
subdir('symbols')
subdir('core/out')
subdir('core/event')
subdir('core/stack')
subdir('cmd')
if static
  sources += files('symbols/elf/static_elfutils.c')
endif

# Everything but main(), so that the tests link the very code that ships.
libktrace = static_library('ktrace', sources, include_directories: top, dependencies: deps)
ktrace_dep = declare_dependency(link_with: libktrace, include_directories: top, dependencies: deps)
ktrace = executable('ktrace', 'cmd/main.c', dependencies: ktrace_dep, install: true)

foreach name : subcommands
  install_symlink('ktrace-' + name, pointing_to: 'ktrace', install_dir: get_option('bindir'))
endforeach

subdir('docs')
subdir('test')
