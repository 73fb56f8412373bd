sources += files(
  'command.c',
  'complete.c',
  'doctor.c',
  'exit.c',
  'links.c',
  'options.c',
)
sources += bpf_skeleton.process(bpf_dir / 'exit.bpf.c')

subdir('bio')
subdir('bt')
subdir('stacks')
subdir('syscalls')
subdir('completion')
