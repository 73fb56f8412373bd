sources += files(
  'choose.c',
  'destination.c',
  'failures.c',
  'fdinfo.c',
  'hints.c',
  'inject.c',
  'launch.c',
  'lines.c',
  'paths.c',
  'pidns.c',
  'poke.c',
  'printer.c',
  'qualify.c',
  'records.c',
  'sets.c',
  'settings.c',
  'sockdiag.c',
  'summary.c',
  'trace.c',
  'words.c',
)

subdir('decode')
subdir('families')
subdir('ptrace')
subdir('bpf')
