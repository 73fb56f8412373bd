sources += files(
  'command.c',
  'complete.c',
  'doctor.c',
  'links.c',
  'options.c',
)

subdir('bio')
subdir('bt')
subdir('exit')
subdir('stacks')
subdir('syscalls')
subdir('completion')
