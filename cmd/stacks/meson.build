sources += files(
  'options.c',
  'report.c',
  'stacks.c',
  'tally.c',
)
sources += bpf_skeleton.process(bpf_dir / 'stacks.bpf.c', bpf_dir / 'stacks_user.bpf.c')
