sources += files('completion.c')
sources += embed.process('ktrace.bash', 'ktrace.fish', 'ktrace.zsh')

datadir = get_option('datadir')
install_data('ktrace.bash', rename: 'ktrace', install_dir: datadir / 'bash-completion/completions')
install_data('ktrace.fish', install_dir: datadir / 'fish/vendor_completions.d')
install_data('ktrace.zsh', rename: '_ktrace', install_dir: datadir / 'zsh/site-functions')

# bash loads a completion by the command's name.
foreach name : subcommands
  install_symlink('ktrace-' + name, pointing_to: 'ktrace',
    install_dir: datadir / 'bash-completion/completions')
endforeach
