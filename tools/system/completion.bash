# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Completes the cloister command from its own --help, so it knows every command and option.

# Prints the candidates for the next word, or nothing where a file or a value belongs.
_cloister_candidates() {
	local current=$1 program=$2 help usage words=() index
	shift 2
	help=$("$program" --help)
	while [[ $# -gt 0 && $help == *"Commands:"* ]]; do
		[[ $1 == -* || $1 == help ]] || words+=("$1")
		help=$("$program" "${words[@]}" --help 2>/dev/null) || return
		shift
	done
	read -ra usage <<<"$help"
	index=$((2 + ${#words[@]}))

	if [[ $current == -* ]]; then
		sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help"
	elif [[ $help == *"Commands:"* ]]; then
		awk -v field=$((1 + ${#words[@]})) '/^  [a-z]/ { print $field }' <<<"$help"
	elif [[ $# == 0 && (${usage[index]} == NAME || ${usage[index]} == "[NAME]") ]]; then
		"$program" cell list 2>/dev/null | awk 'NR > 1 && $1 != "root" { print $1 }'
	fi
}

_cloister() {
	mapfile -t COMPREPLY < <(compgen -W "$(_cloister_candidates "$2" \
		"${COMP_WORDS[@]:0:COMP_CWORD}" | sort -u)" -- "$2")
}

complete -o default -F _cloister cloister
