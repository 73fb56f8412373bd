scdoc = find_program('scdoc', required: get_option('man'))
fs = import('fs')

foreach page : ['ktrace', 'ktrace-exit', 'ktrace-bio', 'ktrace-stacks', 'ktrace-syscalls', 'ktrace-bt']
  if scdoc.found() and fs.exists('man' / page + '.1.scd')
    custom_target(page + '.1', input: 'man' / page + '.1.scd', output: page + '.1',
      command: scdoc, feed: true, capture: true,
      install: true, install_dir: get_option('mandir') / 'man1')
  endif
endforeach
