#compdef ktrace ktrace-exit ktrace-bio ktrace-stacks ktrace-syscalls ktrace-bt
# Completion for ktrace in zsh. The candidates come from `ktrace __complete`.

_ktrace() {
	local -a lines whole open
	local line word engine=ktrace

	[[ ${words[1]:t} == ktrace ]] && engine=${~words[1]}
	lines=(${(f)"$($engine __complete "${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
	case $lines[1] in
	:files) compset -P '--*='; _files ;;
	:dirs) compset -P '--*='; _files -/ ;;
	:command*)
		local -i skipped=${lines[1]#* }
		shift $skipped words
		(( CURRENT -= skipped ))
		_normal
		;;
	*)
		for line in $lines; do
			word=${${line%%$'\t'*}//:/\\:}
			[[ $line == *$'\t'* ]] && line=$word:${line#*$'\t'} || line=$word
			[[ $word == *[:=] ]] && open+=($line) || whole+=($line)
		done
		_describe ktrace whole -- open -S ''
		;;
	esac
}

if [[ $funcstack[1] == _ktrace ]]; then
	_ktrace "$@"
else
	compdef _ktrace ktrace ktrace-{exit,bio,stacks,syscalls,bt}
fi
