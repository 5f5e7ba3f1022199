# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# "fabric check" beside ibdmchk, on the files that OpenSM leaves of a simulated fabric.
# Source this after tests/tap.sh, and call oracle_trial.
. tests/fabric/ibsim.sh

oracle_work=$(mktemp -d)
trap 'ibsim_stop; rm -rf "$oracle_work"' EXIT

oracle_available() {
	ibsim_available && type ibdmchk saquery &>/dev/null
}

# oracle_theirs TABLES [LEVELS]: "BROKEN of PAIRS broken, credit loop: VERDICT". ibdmchk crashes
# after its verdicts, so only its text counts. It looks for no credit loop once a pair is broken.
oracle_theirs() {
	local lanes=()

	[ $# = 1 ] || lanes=(-c "$2" -d "$ibsim_dir/lanes.slvl")
	(
		ulimit -c 0
		stdbuf -oL ibdmchk -s "$ibsim_dir/opensm-subnet.lst" -f "$1" \
			-m "$ibsim_dir/opensm.mcfdbs" "${lanes[@]}" || true
	) 2>/dev/null | awk -F '[ :]+' '
		/^-I- Scanned:.* CA to CA paths/ { broken = 0; pairs = $3 }
		/^-E- Found .* missing paths out of/ { broken = $3; pairs = $8 }
		/no credit loops found/ { loop = "no" }
		/credit loops in routing/ { loop = "yes" }
		END { print broken " of " pairs " broken" (broken ? "" : ", credit loop: " loop) }'
}

# oracle_ours TABLES [LEVELS]: the same words.
oracle_ours() {
	local routes=$oracle_work/routes

	rm -rf "$routes"
	mkdir "$routes"
	cp "$@" ${2:+"$ibsim_dir/opensm-sl2vl.dump"} "$routes"
	vernierctl fabric check --topology "$ibsim_dir/opensm-subnet.lst" --routes "$routes" --json |
		jq -r '.pairs as $p | "\($p.broken) of \($p.routed + $p.broken) broken" +
			if $p.broken > 0 then "" else ", credit loop: " +
				if any(.findings[]; .kind == "credit-loop") then "yes" else "no" end end'
}

# oracle_compare NAME TABLES [LEVELS]
oracle_compare() {
	local theirs

	theirs=$(oracle_theirs "${@:2}")
	if [[ $theirs =~ ^[0-9]+\ of\ [0-9]+\ broken(,\ credit\ loop:\ (yes|no))?$ ]]; then
		check_equal "$1: $theirs" "$theirs" "$(oracle_ours "${@:2}")"
	else
		tap_fail "$1" "ibdmchk gave no verdict: $theirs"
	fi
}

# No dump holds the pairs' service levels, so a running OpenSM is asked for each path record.
# Its tables and lanes are left too, and the lanes once more as ibdmchk reads them.
oracle_route_with_levels() {
	local manager

	rm -f "$ibsim_dir"/opensm[-.]* "$ibsim_dir/opensm.pid"
	# shellcheck disable=SC2016
	ibsim_run sh -c 'echo $$ >opensm.pid; exec "$@"' - opensm -F /dev/null -e -d2 -f opensm.log \
		--dump_files_dir "$ibsim_dir" -D 0x43 -Q -R "$@" &>"$ibsim_dir/opensm.out" &
	manager=$!
	wait_until 120 grep -q 'SUBNET UP' "$ibsim_dir/opensm.log"
	awk '$2 ~ /^CA/ { sub(/.*:/, "", $5); print $5, substr($0, index($0, "LID:") + 4, 4) }' \
		"$ibsim_dir/opensm-subnet.lst" >"$ibsim_dir/adapters"
	# shellcheck disable=SC2016
	while read -r guid source; do
		while read -r _ target; do
			[ "$source" = "$target" ] || echo "0x$guid $((16#$source)) $((16#$target))"
		done <"$ibsim_dir/adapters"
	done <"$ibsim_dir/adapters" | ibsim_run xargs -L 1 -P 6 sh -c \
		'echo "$0 $2 $(($(saquery -t 60000 --src-to-dst "$1:$2" | sed -n "s/^\s*sl\.\.*//p")))"' \
		>"$ibsim_dir/levels.psl" 2>/dev/null
	kill "$(cat "$ibsim_dir/opensm.pid")"
	wait "$manager"
	awk '/^[A-Z]/ { guid = $1 == "Switch" ? $2 : ""; sub(/,/, "", guid) }
		guid && $3 == ":" {
			printf "%s %d %d", guid, $1, $2
			for (i = 4; i < 20; i += 2) printf " 0x%x%x", $i, $(i + 1)
			print ""
		}' "$ibsim_dir/opensm-sl2vl.dump" >"$ibsim_dir/lanes.slvl"
}

# oracle_route NAME ENGINE: route, and compare. "ENGINE+levels" compares with them too.
oracle_route() {
	local engine=("${2%+levels}") name

	[ "${engine[0]}" != torus-2QoS ] || engine+=(-Q --torus_config "$oracle_work/torus.conf")
	[ "${engine[0]}" != nue ] || engine+=(--nue_max_num_vls 4)
	if [[ $2 = *+levels ]]; then oracle_route_with_levels "${engine[@]}"; else ibsim_route "${engine[@]}"; fi
	name="$1, $(ibsim_engine)"
	[ "$(ibsim_engine)" = "${engine[0]}" ] || name+=" after ${engine[0]} gave up"
	oracle_compare "$name" "$ibsim_dir/opensm.fdbs"
	[[ $2 != *+levels ]] ||
		oracle_compare "$name with its levels" "$ibsim_dir/opensm.fdbs" "$ibsim_dir/levels.psl"
}

# The seed of a two-dimensional torus, for torus-2QoS.
oracle_write_torus() {
	local sides=${1#torus:}

	awk -F '"' -v sides="${sides/x/ }" '/^Switch/ { guid[$4] = "0x" substr($2, 3) } END {
		split(sides, side, " ")
		print "torus", sides, 1
		print "xp_link", guid["0,0"], guid["1,0"]
		print "xm_link", guid["0,0"], guid[side[1] - 1 ",0"]
		print "yp_link", guid["0,0"], guid["0,1"]
		print "ym_link", guid["0,0"], guid["0," side[2] - 1]
	}' "$oracle_work/fabric.net" >"$oracle_work/torus.conf"
}

# oracle_cut COUNT: unplug that many cables between switches, spread over the file.
oracle_cut() {
	local end

	while read -r end; do
		ibsim_console "Unlink $end"
	done < <(awk -F '"' -v count="$1" '
		/^[A-Z]/ { node = $2 }
		/^\[/ && node ~ /^S-/ && $2 ~ /^S-/ && node < $2 {
			ends[total++] = "\"" node "\"" substr($1, 1, index($1, "]"))
		}
		END { for (i = 0; i < count; i++) print ends[int((i + 0.7) * total / count)] }' \
		"$oracle_work/fabric.net")
}

# oracle_damage NAME: send every 23rd entry of the latest tables out of another of the ports 1 to 3.
# That makes forwarding loops, wrong deliveries and detours.
oracle_damage() {
	awk '/^0x/ && $3 ~ /^0/ && ++count % 23 == 0 { $3 = sprintf("%03d", ($3 + count) % 3 + 1) } 1' \
		"$ibsim_dir/opensm.fdbs" >"$oracle_work/damaged.fdbs"
	oracle_compare "$1, damaged tables" "$oracle_work/damaged.fdbs"
}

# oracle_trial SHAPE CUTS ENGINE...: each engine on the whole fabric, and again without CUTS cables.
# The tables from before the cut are then judged on what is left, as if nothing had rerouted.
oracle_trial() {
	local engine

	vernierctl fabric export --shape "$1" --format ibnetdiscover >"$oracle_work/fabric.net"
	[[ $1 != torus:* ]] || oracle_write_torus "$1"
	ibsim_stop
	rm -rf "$oracle_work/sim"
	ibsim_start "$oracle_work/sim" "$oracle_work/fabric.net"
	for engine in "${@:3}"; do
		oracle_route "$1" "$engine"
		cp "$ibsim_dir/opensm.fdbs" "$oracle_work/$engine.fdbs"
	done
	oracle_damage "$1"
	oracle_cut "$2"
	for engine in "${@:3}"; do
		oracle_route "$1 less $2" "$engine"
		oracle_compare "$1 less $2, stale ${engine%+levels}" "$oracle_work/$engine.fdbs"
	done
}
