# shellcheck shell=bash
# Completion for ktrace in bash. The candidates come from `ktrace __complete`.

_ktrace() {
	local -a words lines
	local line=${COMP_LINE:0:COMP_POINT} engine=ktrace current kept

	# Split the line afresh: bash also breaks words at the colons in a probe's name.
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")
	[[ ${1##*/} == ktrace ]] && engine=${1/#\~/$HOME}
	mapfile -t lines < <("$engine" __complete "${words[@]}" 2>/dev/null)
	current=${words[-1]}
	kept=${current%"$2"}

	COMPREPLY=()
	case ${lines[0]-} in
	:files) compopt -o default ;;
	:dirs) compopt -o dirnames ;;
	:command*)
		if ((${lines[0]#* } == ${#words[@]} - 1)) && [[ $current != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
		else
			compopt -o default
		fi
		;;
	*)
		for line in "${lines[@]}"; do
			line=${line%%$'\t'*}
			COMPREPLY+=("${line#"$kept"}")
		done
		[[ ${#COMPREPLY[@]} == 1 && $line == *[:=] ]] && compopt -o nospace
		;;
	esac
	return 0
}

complete -F _ktrace ktrace ktrace-{exit,bio,stacks,syscalls,bt}
