# bpf_skeleton.process(bpf_dir / 'NAME.bpf.c') gives NAME.bpf.skel.h, which embeds the object.
# bpf_image gives NAME.bpf.image.h, for an object whose parts are found by name.
bpf_dir = meson.current_source_dir()
clang = find_program('clang')
bpftool = find_program('bpftool', dirs: ['/usr/sbin', '/sbin'])
find_program('zstd')

bpf_include = ['-I' + meson.project_source_root()]
sysroot = meson.get_external_property('sys_root', '/')
bpf_include += ['--sysroot', sysroot]
bpf_include += ['-idirafter', sysroot / 'usr/include' / host_machine.cpu_family() + '-linux-gnu']
bpf_include += ['-idirafter', libbpf.get_variable('includedir')]

bpf_arguments = [clang.full_path(), bpftool.full_path(), '@INPUT@', '@OUTPUT@', '@DEPFILE@',
                 '-DARCH=' + arch, '-D__TARGET_ARCH_' + processor['libbpf'],
                 '-ffile-prefix-map=' + meson.project_source_root() + '/=',
                 get_option('werror') ? '-Werror' : '-Wno-error', bpf_include]
bpf_skeleton = generator(find_program('make-header'),
  output: '@BASENAME@.skel.h', depfile: '@BASENAME@.d', arguments: bpf_arguments)
bpf_image = generator(find_program('make-header'),
  output: '@BASENAME@.image.h', depfile: '@BASENAME@.d', arguments: bpf_arguments)
