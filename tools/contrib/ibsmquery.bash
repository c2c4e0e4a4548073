# Bash completion for ibsmquery. Commands and options come from its --help, nodes from the fabric.
# shellcheck shell=bash

# Node names come from the hosts, so they must never pass through compgen -W, which expands them.
_ibsmquery_nodes() {
	local source=() i name
	for ((i = 1; i < COMP_CWORD - 1; i++)); do
		case ${COMP_WORDS[i]} in
		--socket | --file | --names) source+=("${COMP_WORDS[i]}" "${COMP_WORDS[i + 1]}") ;;
		esac
	done
	while IFS= read -r name; do
		printf -v name %q "$name"
		[[ $name == "$2"* ]] && COMPREPLY+=("$name")
	done < <("$1" "${source[@]}" nodes 2>/dev/null |
		sed -En 's/^(.*[^ ])  +(switch|adapter|router)  +0x[0-9a-f]{16} .*/\1/p')
}

_ibsmquery() {
	local program=$1 current=$2 previous=$3 commands command='' words='' word
	COMPREPLY=()
	commands=$("$program" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] && command=$word
	done

	case $previous:$command:$current in
	--routing:*) words='updn minhop' ;;
	--pattern:*) words='ring all-to-all shift' ;;
	--lmc:* | --since:* | --hosts:* | --adapters:* | --ignore:*) ;;
	--pkey:* | --mtu:* | --rate:* | --sl:* | --expires:* | --job:* | --reason:* | --form:*) ;;
	--socket:* | --file:* | --tables:* | --names:* | --output:* | --pairs:*) compopt -o default ;;
	*:*:-*) words=$("$program" ${command:+"$command"} --help | grep -o -- '--[a-z][a-z0-9-]*') ;;
	*::*) words=$commands ;;
	partition:partition:*) words='add remove export' ;;
	job:job:*) words='add remove' ;;
	*:diff:* | *:report:* | *:snapshot:* | *:import-opensm:*) compopt -o default ;;
	*) "$program" "$command" --help | grep -Eq "^  $command .*(NODE|LINK|SWITCH|A B)" &&
		_ibsmquery_nodes "$program" "$current" ;;
	esac
	[[ -z $words ]] || mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _ibsmquery ibsmquery
