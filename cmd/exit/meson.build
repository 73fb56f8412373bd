sources += files('command.c', 'findings.c', 'postmortem.c', 'rows.c')
sources += bpf_image.process(bpf_dir / 'exit/exit.bpf.c', bpf_dir / 'exit/exit_stacks.bpf.c')
