sources += files('place.c')
