sources += files('compiled.c', 'hotspot.c', 'methods.c', 'names.c', 'step.c', 'structs.c')
