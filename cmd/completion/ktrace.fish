# Completion for ktrace in fish. The candidates come from `ktrace __complete`.

function __ktrace_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l engine ktrace
    string match -qr '(^|/)ktrace$' -- $words[1]; and set engine $words[1]
    set -l lines ($engine __complete $words "$current" 2>/dev/null)

    switch "$lines[1]"
        case :files
            __fish_complete_path "$current"
        case :dirs
            __fish_complete_directories "$current"
        case ':command *'
            set -e words[1..(string split ' ' -- $lines[1])[2]]
            complete -C (string join ' ' -- (string escape -- $words) "$current")
        case '*'
            string join \n -- $lines
    end
end

for name in ktrace ktrace-{exit,bio,stacks,syscalls,bt}
    complete -c $name -f -a '(__ktrace_complete)'
end
