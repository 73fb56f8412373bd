sources += files(
  'frames.c',
  'json.c',
  'output.c',
  'table.c',
)
