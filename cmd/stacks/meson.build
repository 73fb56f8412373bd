sources += files(
  'listing.c',
  'options.c',
  'report.c',
  'stacks.c',
  'format/blocks.c',
  'format/folded.c',
  'format/print.c',
  'probe/kernel.c',
  'probe/pattern.c',
  'probe/probe.c',
  'probe/timer.c',
  'probe/tracepoint.c',
  'probe/user/attach.c',
  'probe/user/copies.c',
  'probe/user/library.c',
  'probe/user/library_cache.c',
  'probe/user/library_loader.c',
  'probe/user/scope.c',
  'probe/user/semaphore.c',
  'probe/user/tracefs.c',
  'probe/user/usdt.c',
  'probe/user/user.c',
  'probe/user/watcher.c',
)
sources += bpf_skeleton.process(bpf_dir / 'stacks/stacks.bpf.c',
  bpf_dir / 'stacks/stacks_user.bpf.c')

subdir('probe' / arch)
