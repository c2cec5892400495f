# Bash completion for pg_test_timing. Options, clocks and layouts come from the program's --help.
# shellcheck shell=bash

# _pg_test_timing_list_names PROGRAM HEADING: prints the names that follow "HEADING:" in --help.
_pg_test_timing_list_names() {
    "$1" --help 2>/dev/null | sed -n "/^$2:/,/[^,]\$/p" | sed "s/^$2://; s/,//g; /^[A-Z]/,\$d"
}

_pg_test_timing() {
    local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]}
    local option=${COMP_WORDS[COMP_CWORD - 1]} compgen_options=() prefix=

    # Bash splits --name=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    elif [[ $word == -* ]]; then
        option=-
    fi
    case $option in
    -) compgen_options=(-W "$("$program" --help 2>/dev/null | sed -nE 's/^ +(-., )?(--[a-z-]+=?).*/\2/p')") ;;
    --format) compgen_options=(-W 'text json tap html prometheus') ;;
    --fail-on) compgen_options=(-W 'fail warn') ;;
    --compiler) compgen_options=(-c) ;;
    --unit) compgen_options=(-W 'ns us ms s') ;;
    --layout) compgen_options=(-W "$(_pg_test_timing_list_names "$program" Layouts)") ;;
    --clock)
        prefix=${word%"${word##*,}"}
        compgen_options=(-W "all $(_pg_test_timing_list_names "$program" 'Clocks here')")
        ;;
    --io-bench) compgen_options=(-d) ;;
    --samples | --candidate) compgen_options=(-f) ;;
    --after | --column | --count-column | --cpu | --label | --max-bytes | --series | --threshold) ;;
    *) [[ " ${COMP_WORDS[*]} " =~ \ --(compare|explain|samples)\  ]] && compgen_options=(-f) ;;
    esac
    COMPREPLY=()
    ((${#compgen_options[@]} > 0)) || return 0
    mapfile -t COMPREPLY < <(compgen -P "$prefix" "${compgen_options[@]}" -- "${word#"$prefix"}")
    if [[ ${compgen_options[0]} != -W ]]; then
        compopt -o filenames 2>/dev/null
    elif [[ ${COMPREPLY[0]-} == *= ]]; then
        compopt -o nospace 2>/dev/null
    fi
    return 0
}

# This file is installed under the program's installed name, which is configurable.
complete -F _pg_test_timing "${BASH_SOURCE[0]##*/}" pg_test_timing
