sources += files('code.c', 'interleave.c', 'layout.c', 'python.c', 'reader.c')
