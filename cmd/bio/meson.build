sources += files(
  'command.c',
  'disks.c',
  'files.c',
  'flight.c',
  'histogram.c',
  'hooks.c',
  'ledger.c',
  'mounts.c',
  'rows.c',
  'run.c',
  'stuck.c',
  'summary.c',
)
sources += bpf_skeleton.process(bpf_dir / 'bio/bio.bpf.c')
