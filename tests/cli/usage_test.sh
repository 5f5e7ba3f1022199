#!/bin/bash
# SPDX-License-Identifier: MIT
# What every command has in common: help, exit codes, and a place in the man page.
. tests/tap.sh

manual=$(sed 's/\\-/-/g' Documentation/vernierctl.1)
mapfile -t commands < <(vernierctl --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\( [a-z]\+\)\?\) .*/\1/p' |
	sed 's/ $//')
check "the list has every command" test "${#commands[@]}" -ge 13

for command in "${commands[@]}"; do
	read -ra words <<<"$command"
	check_exit "$command --help has an example" 0 \
		"^Usage: vernierctl $command .*Example:"$'\n'"  vernierctl $command" vernierctl "${words[@]}" --help
	check_exit "$command refuses an unknown option" 2 "unknown option \"--bogus\".*$command --help" \
		vernierctl "${words[@]}" --bogus
	missing=
	for term in ".SS $command" $(vernierctl "${words[@]}" --help | grep -oE -- '--[a-z]+'); do
		[[ $manual == *"$term"* ]] || missing+=" $term"
	done
	check_equal "$command and its options are in the man page" "" "$missing"
done

check_exit "--version" 0 "^vernierctl [0-9]+\.[0-9]+\.[0-9]+$" vernierctl --version
check_exit "no command" 2 "^Usage:" vernierctl
check_equal "which leaves stdout empty" "" "$(vernierctl 2>/dev/null)"
check_exit "an unknown command" 2 'unknown command "frobnicate"' vernierctl frobnicate
check_exit "a near miss" 2 'did you mean "job list"' vernierctl jobs
check_exit "an object without its verb" 2 "job list.*job show.*job dump" vernierctl job
check_exit "help on an object" 0 "fault list.*Example" vernierctl fault --help
check_exit "a missing operand" 2 "missing JOB" vernierctl job show
check_exit "an operand too many" 2 'unexpected "2"' vernierctl job show 1 2
check_exit "a missing value" 2 "--by needs a value" vernierctl show x --by
check_exit "a value for a switch" 2 "--json takes no value" vernierctl show x --json=1
check_exit "an option twice" 2 "--op is given twice" vernierctl show x --op send --op=recv
check_exit "a wrong choice lists the right ones" 2 "pair, rank, node, port, op, pattern, size" \
	vernierctl show x --by colour
check_exit "a wrong number" 2 '--top: "-1" is not a number' vernierctl show x --top -1
check_exit "-- ends the options" 2 "^vernierctl: --json: " vernierctl show -- --json
check_exit "messages carry no escape" 2 '^vernierctl: \\x1b\[2J\\x0ax: ' vernierctl show $'\e[2J\nx'
tap_done
