# shellcheck shell=bash
# Completion for iogauge. The words come from its --help, so they are always those of the installed version.

_iogauge() {
    local word=$2 previous=$3 words index
    COMPREPLY=()
    for ((index = 2; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done
    # Only `jobs` has subcommands of its own.
    local names=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
    [[ ${names[0]-} == jobs ]] && names=("${names[@]:0:2}") || names=("${names[@]:0:1}")
    if ((COMP_CWORD == 1)) || [[ ${names[*]} == jobs ]]; then
        ((COMP_CWORD > 1)) || words=--version
        words="--help ${words-} $("$1" "${names[@]}" --help | sed -n '/^Subcommands:/,/^$/ s/^  \([a-z]\+\) .*/\1/p')"
    elif [[ $word == -* ]]; then
        words=$("$1" "${names[@]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]\+\).*/\2/p')
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        # The first sed joins the lines of each option.
        words=$("$1" "${names[@]}" --help 2>/dev/null | sed -z 's/\n   \+/ /g' |
            sed -n "s/^  $previous .*One of: \([a-z0-9_, -]*\).*/\1/p")
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words//,/ }" -- "$word")
}

complete -o default -F _iogauge iogauge
