sources += files('orc.c')
