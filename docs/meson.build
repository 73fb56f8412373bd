install_data('guide.md', install_dir: get_option('datadir') / 'doc/ktrace')

scdoc = find_program('scdoc', required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

pages = ['ktrace.1']
foreach name : subcommands
  pages += 'ktrace-' + name + '.1'
endforeach
foreach page : pages
  custom_target(page, input: 'man' / page + '.scd', output: page, command: scdoc, feed: true,
    capture: true, install: true, install_dir: get_option('mandir') / 'man1')
endforeach
