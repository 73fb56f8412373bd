sources += files(
  'file.c',
  'frames.c',
  'json.c',
  'json_lines.c',
  'output.c',
  'status.c',
  'text.c',
  'timeline.c',
)
