# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for vernierctl. Commands and options come from its --help, so they cannot go stale.

_vernierctl() {
	local program=$1 current=$2 previous=$3 words=() commands command
	commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\( [a-z]\+\)\?\) .*/\1/p')
	command=$(grep -x -F -e "${COMP_WORDS[1]}" -e "${COMP_WORDS[1]} ${COMP_WORDS[2]-}" <<<"$commands")
	read -ra words <<<"$command"

	local choices=
	if ((COMP_CWORD == 1)); then
		choices=$(cut -d ' ' -f 1 <<<"$commands" | uniq)
	elif ((COMP_CWORD == 2 && ${#words[@]} != 1)); then
		choices=$(awk -v object="${COMP_WORDS[1]}" '$1 == object { print $2 }' <<<"$commands")
	elif [[ $current = -* && $command ]]; then
		choices=$("$program" "${words[@]}" --help | sed -n 's/^  \(-., \| *\)\(--[a-z-]*\).*/\2/p')
	else
		case "$command $previous" in
		*" --layer") choices="verbs mpi shmem" ;;
		*" --op") choices="send write read atomic recv collective" ;;
		*" --level") choices="counts timing" ;;
		*" --metric") choices="bytes time" ;;
		*" --table") choices="pairs buckets patterns ranks" ;;
		"show --by") choices="pair rank node port op pattern size collective" ;;
		"simulate --router") choices="tables dimension adaptive express" ;;
		"simulate --traffic") choices="uniform hotspot permutation neighbour tornado transpose complement reverse shuffle" ;;
		"simulate --collective") choices="broadcast gather scatter reduce allgather allreduce alltoall" ;;
		"fabric load --by") choices="link job" ;;
		"job show show" | "job dump dump" | "job explain explain" | "top top" | *" --job")
			# A user names their own jobs, and compgen would expand what is in the name.
			choices=$(VERNIER_TIMEOUT=1 "$program" job list --since 1d --json 2>/dev/null |
				grep -oE '"id": "[A-Za-z0-9_.:-]+"' | cut -d '"' -f 4)
			;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _vernierctl vernierctl
