sources += files('command.c')
sources += bpf_skeleton.process(bpf_dir / 'exit/exit.bpf.c')
