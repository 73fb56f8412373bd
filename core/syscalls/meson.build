subdir('decode')
subdir('families')
subdir('ptrace')
subdir('bpf')
