#!/bin/bash
# SPDX-License-Identifier: MIT
# watch.sh [HOSTS [ROUNDS]]: "diagnose --watch" over stand-in daemons on loopback, with 2% dead, 2% slow
# and one spine link that loses 1%. Beside it, the curl program fetches from them once, and does no more.
# Exits with 1 if a round overran its second, a sound daemon was passed over, or the link was not named.
set -euo pipefail
hosts=${1:-2000} rounds=${2:-40}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
PATH=$PWD/build/bin:$PWD/build/tools:$PATH
# shellcheck source=tests/cli/stand_ins_lib.sh
. tests/cli/stand_ins_lib.sh

stand_ins_start "$work" "$hosts" 50 50 1
command time -q -f '%e %U %S %M' -o "$work/time" "${watch[@]}" --rounds "$rounds" --json \
	>"$work/reports" || [ $? = 1 ]
read -r wall user system kib <"$work/time"
tr , '\n' <"$work/nodes" | awk '{ print "url = http://" $0 "/evidence" }' >"$work/urls"
command time -q -f '%U %S' -o "$work/time" curl -s --noproxy '*' -Z --parallel-max 300 -m 3 -d '' \
	-H "Authorization: Bearer $(<"$work/token")" -K "$work/urls" >/dev/null 2>&1 || true
read -r curl_user curl_system <"$work/time"
stand_ins_stop
until [ -e "$work/fewest" ]; do sleep 0.1; done

jq -rs --argjson fewest $(($(<"$work/fewest") - 1)) --argjson cpu "$(awk "BEGIN { print $user + $system }")" \
	--argjson curl "$(awk "BEGIN { print $curl_user + $curl_system }")" '
	def named: [.suspects[] | [.links[] | [.a.name, .b.name] | sort]] == [[["leaf1", "spine0"]]];
	(map(select(named)) | first.watch.rounds) as $first | last | .watch as $w |
	"\($w.nodes) daemons, \($w.answering) answering; \($w.probed_paths) paths, \($w.traced_paths) traced",
	"\($w.rounds) rounds, \($w.late_rounds) late; each sound daemon was asked \($fewest) times or more",
	"CPU: \($cpu / $w.rounds * 1000 | round) ms a round; curl, to fetch once: \($curl * 1000 | round) ms",
	"the lossy link alone was named in round \($first)",
	"keeps up: " + if $w.late_rounds == 0 and $fewest >= $w.rounds and named
		then "met" else "MISSED" end' "$work/reports" | tee "$work/result"
echo "$wall s, $((kib / 1024)) MiB"
grep -q ': met' "$work/result"
