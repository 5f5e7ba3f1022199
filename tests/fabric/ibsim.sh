# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# A simulated InfiniBand fabric, with OpenSM and the real tools. Source this, and call ibsim_stop
# on exit. Everything goes through ibsim's shim to a socket of this shell's own, so no adapter of
# the machine is ever opened.

PATH=$PATH:/usr/sbin
ibsim_shim=$(compgen -G '/usr/lib/*/umad2sim/libumad2sim.so' | head -n 1) || true
ibsim_pid=
ibsim_count=0

ibsim_available() {
	[ -n "$ibsim_shim" ] && type ibsim opensm ibnetdiscover dump_fts &>/dev/null
}

# ibsim_start DIR TOPOLOGY: simulate an ibnetdiscover file, such as "vernierctl fabric export"
# writes. DIR is made, and gets the logs and the dumps. The tools run on the file's first node.
ibsim_start() {
	local nodes switches ports

	ibsim_stop
	mkdir -p "$1"
	ibsim_dir=$(realpath "$1")
	ibsim_socket=vernier-$BASHPID-$((++ibsim_count))
	read -r nodes switches ports < <(awk '/^(Switch|Ca|Hca|Rt)/ { n++; s += /^S/; p += $2 + 1 }
		END { print n + 1, s + 1, p + 1 }' "$2")
	: >"$ibsim_dir/ibsim.log"
	mkfifo "$ibsim_dir/console"
	exec {ibsim_input}<>"$ibsim_dir/console"
	rm "$ibsim_dir/console"
	IBSIM_SOCKNAME=$ibsim_socket ibsim -s -N "$nodes" -S "$switches" -P "$ports" -L 49152 "$2" \
		<&"$ibsim_input" &>"$ibsim_dir/ibsim.log" &
	ibsim_pid=$!
	ibsim_await_prompts 1
}

ibsim_prompts() {
	grep -o 'sim> ' "$ibsim_dir/ibsim.log" | wc -l
}

ibsim_await_prompts() {
	until [ "$(ibsim_prompts)" -ge "$1" ]; do
		kill -0 "$ibsim_pid" 2>/dev/null || { tail -n 5 "$ibsim_dir/ibsim.log" >&2; return 1; }
		sleep 0.02
	done
}

# ibsim_console COMMAND: run one of ibsim's commands, and wait for it. Nodes go by their ids:
#   Unlink "S-0200000100000000"[3]        ReLink "S-0200000100000000"[3]
#   PerformanceSet "S-0200000100000000"[3] PortCounters.SymbolErrorCounter=9
ibsim_console() {
	local prompts

	prompts=$(ibsim_prompts)
	echo "$1" >&"$ibsim_input"
	ibsim_await_prompts $((prompts + 1))
}

# ibsim_run COMMAND...: run it in DIR, attached to the simulator. The shim writes files there.
ibsim_run() {
	[ -n "$ibsim_pid" ] && [ -n "$ibsim_shim" ] || return 1
	(cd "$ibsim_dir" && IBSIM_SOCKNAME=$ibsim_socket OSM_CACHE_DIR=$ibsim_dir \
		OSM_TMP_DIR=$ibsim_dir LD_PRELOAD=$ibsim_shim "$@")
}

# ibsim_route ENGINE [OPTION...]: one sweep of OpenSM, which leaves opensm-subnet.lst, opensm.fdbs,
# opensm.mcfdbs, opensm-lfts.dump and, with -Q, opensm-sl2vl.dump in DIR.
ibsim_route() {
	rm -f "$ibsim_dir"/opensm[-.]*
	ibsim_run opensm -F /dev/null -o -e -f opensm.log --dump_files_dir "$ibsim_dir" -D 0x43 \
		-R "$@" &>"$ibsim_dir/opensm.out" && [ -s "$ibsim_dir/opensm-subnet.lst" ]
}

# The engine that made the tables: one that gives up falls back to minhop, and OpenSM still exits 0.
ibsim_engine() {
	sed -n 's/.* \([^ ]*\) tables configured on all switches.*/\1/p' "$ibsim_dir/opensm.log" | tail -n 1
}

# Leave ibnetdiscover.txt and dump_fts.txt in DIR.
ibsim_dump() {
	ibsim_run ibnetdiscover >"$ibsim_dir/ibnetdiscover.txt" 2>"$ibsim_dir/tools.log" &&
		ibsim_run dump_fts >"$ibsim_dir/dump_fts.txt" 2>>"$ibsim_dir/tools.log"
}

ibsim_stop() {
	[ -n "$ibsim_pid" ] || return 0
	kill "$ibsim_pid" 2>/dev/null || true
	wait "$ibsim_pid" 2>/dev/null || true
	exec {ibsim_input}>&-
	ibsim_pid=
}
