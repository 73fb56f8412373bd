sources += files(
  'alloc.c',
  'clock.c',
  'intern.c',
  'log.c',
  'names.c',
  'near.c',
  'pages.c',
  'parse.c',
  'regex.c',
  'stall.c',
  'strbuf.c',
  'vec.c',
)

# A few small functions: linked in, they cost no start-up time.
deps += cc.find_library('unistring', has_headers: 'unistr.h', static: true)
