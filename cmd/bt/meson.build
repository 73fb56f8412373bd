sources += files(
  'bt.c',
  'choice.c',
  'filter.c',
  'group.c',
  'options.c',
  'print.c',
  'record.c',
  'report.c',
  'roots.c',
  'user.c',
  'dump/dump.c',
  'dump/dumpfile.c',
  'dump/kdump.c',
  'dump/lzo.c',
  'dump/paging.c',
  'dump/panic.c',
  'dump/tasks.c',
  'kernel/cgroup.c',
  'kernel/direct_map.c',
  'kernel/image.c',
  'kernel/kernel.c',
  'kernel/page_tables.c',
  'kernel/prepare.c',
  'kernel/processor.c',
  'kernel/segments.c',
  'kernel/tasks.c',
  'kernel/types.c',
  'kernel/unpack.c',
  'kernel/vmcoreinfo.c',
  'live/live.c',
  'live/sample.c',
  'live/walker.c',
  'paste/check.c',
  'paste/crash.c',
  'paste/frame.c',
  'paste/parse.c',
  'paste/paste.c',
  'paste/place.c',
  'paste/task.c',
  'paste/text.c',
  'paste/wrap.c',
  'paste/writer.c',
  'unwind/backtrace.c',
  'unwind/callsite.c',
  'unwind/chain.c',
  'unwind/function.c',
  'waits/chains.c',
  'waits/child.c',
  'waits/file_lock.c',
  'waits/futex.c',
  'waits/holders.c',
  'waits/inspector.c',
  'waits/kernel_lock.c',
  'waits/page.c',
  'waits/path.c',
  'waits/pipe.c',
  'waits/queue.c',
  'waits/wait.c',
)
sources += bpf_skeleton.process(bpf_dir / 'bt/bt.bpf.c', bpf_dir / 'bt/walker.bpf.c')

# To unpack a vmlinuz. symbols/ brings liblzma.
deps += [dependency('liblz4'), dependency('zlib')]

# For compressed dumps. As a shared library it would load libstdc++ at every start.
deps += cc.find_library('snappy', has_headers: 'snappy-c.h', static: true)
deps += declare_dependency(dependencies: cc.find_library('stdc++', static: true),
  link_args: '-static-libgcc')

# A dump may come from any processor.
foreach _, each : processors
  subdir(each['folder'])
endforeach
