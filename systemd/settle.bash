# shellcheck shell=bash
# Completion for settle. Commands, flags and choices are read from --help, so they are always those
# of the program that is installed. It never contacts the daemon.

_settle() {
    local program=$1 word=$2 previous=$3 given command=() commands help choices
    local list='/^Commands/,/^$/s/^  \([a-z]\+\) .*/\1/p'
    commands=$("$program" --help | sed -n "$list")
    for given in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ -n $commands && $'\n'$commands$'\n' == *$'\n'"$given"$'\n'* ]]; then
            command+=("$given")
            commands=$("$program" "${command[@]}" --help | sed -n "$list")
        fi
    done
    # One line a flag: its name, then its argument if it has one.
    help=$("$program" "${command[@]}" --help |
        sed -En 's/^  (-., |    )(--[a-z-]+( [^ ]+)?).*/\2/p')
    local flag argument flags=''
    while read -r flag argument; do
        flags+=" $flag"
        if [[ $flag == "$previous" && -n $argument ]]; then
            # Anything but a choice is left to the shell, which offers file names.
            choices=
            [[ $argument != *'|'* ]] || choices=${argument//|/ }
            mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
            return
        fi
    done <<<"$help"

    choices=
    if [[ $word == -* ]]; then
        choices=$flags
    else
        choices=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _settle settle
