sources += files(
  'command.c',
  'disks.c',
  'files.c',
  'histogram.c',
  'hooks.c',
  'inflight.c',
  'rows.c',
  'run.c',
  'stacks.c',
  'stuck.c',
  'summary.c',
  'topn.c',
)
sources += bpf_image.process(bpf_dir / 'bio/bio.bpf.c', bpf_dir / 'bio/bio_stacks.bpf.c')
