sources += files(
  'file.c',
  'frames.c',
  'json.c',
  'output.c',
  'text.c',
)
