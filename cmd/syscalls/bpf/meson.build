sources += files(
  'assemble.c',
  'attach.c',
  'backing.c',
  'captured.c',
  'dcache.c',
  'engine.c',
  'newstack.c',
  'operations.c',
  'plan.c',
  'probes.c',
  'threads.c',
  'throttle.c',
  'tracker.c',
  'uring.c',
  'walks.c',
)
sources += bpf_image.process(bpf_dir / 'syscalls/syscalls.bpf.c',
  bpf_dir / 'syscalls/syscalls_files.bpf.c', bpf_dir / 'syscalls/syscalls_stacks.bpf.c')
