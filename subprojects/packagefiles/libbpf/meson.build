project('libbpf', 'c', version: '1.1.2', license: 'LGPL-2.1 OR BSD-2-Clause',
  default_options: ['warning_level=0', 'werror=false'])

sources = []
foreach name : ['bpf', 'bpf_prog_linfo', 'btf', 'btf_dump', 'gen_loader', 'hashmap', 'libbpf',
                'libbpf_errno', 'libbpf_probes', 'linker', 'netlink', 'nlattr', 'relo_core',
                'ringbuf', 'str_error', 'strset', 'usdt']
  sources += 'src' / name + '.c'
endforeach
deps = [dependency('libelf'), dependency('zlib')]
libbpf = static_library('bpf', sources, dependencies: deps,
  include_directories: ['src', 'include', 'include/uapi'], c_args: '-D_LARGEFILE64_SOURCE')

subdir('bpf')
libbpf_dep = declare_dependency(link_with: libbpf, dependencies: deps,
  include_directories: include_directories('.', is_system: true),
  variables: { 'includedir': meson.current_build_dir() })
