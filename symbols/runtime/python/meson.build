sources += files('python.c')
