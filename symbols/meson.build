sources += files(
  'kallsyms.c',
)

subdir('orc')
subdir('unwind')
