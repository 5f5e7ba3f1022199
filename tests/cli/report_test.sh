#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl report, as headless Chromium lays it out with no network.
. tests/tap.sh
. tests/cli/scenes.sh
tree=$PWD
cd "$scratch" || exit

# render WIDTH ARGUMENT...: make a report, and leave what report_facts.js finds in facts.json.
render() {
	local private=(--net)
	[ "$(id -u)" = 0 ] || private+=(--map-current-user)
	rm -f facts.json
	vernierctl report "${@:2}" -o report.html || return
	{
		grep -v Content-Security-Policy report.html
		echo "<script>$(<"$tree/tests/cli/report_facts.js")</script>"
	} >probe.html
	HOME=$scratch unshare "${private[@]}" chromium --headless --no-sandbox --disable-gpu --window-size="$1,900" \
		--user-data-dir="$scratch/profile" --dump-dom "file://$scratch/probe.html" 2>chromium.log |
		python3 -c 'import re, sys, urllib.parse
print(urllib.parse.unquote(re.search(r"FACTS (\S+) <", sys.stdin.read())[1]))' >facts.json
}

# shows NAME FILTER
shows() {
	if json_has "$2" <facts.json >/dev/null; then
		tap_pass "$1"
	else
		tap_fail "$1" "$2" "$(jq -c 'del(.maps[].cells[8:], .text)' facts.json 2>&1 | cut -c 1-2000)"
	fi
}

for rank in 0 1 2 3; do
	scene_rank $rank 4 "patterns { name halo } $(scene_mpi send $(((rank + 1) % 4)) $((rank == 2 ? 50 : 10))x1024 "pattern 1")
		timelines { layer mpi process 1 start_ns 1024s width_ns 512s messages 4 messages 6 bytes 4096 bytes 6144
			communication_ns 100s communication_ns $((100 * rank))s }" \
		"finalized 1 start_ns 1000s end_ns 2000s" "host host$((5 * rank))"
done | make_dump small.vernier
check "a small job's report loads" render 1200 small.vernier
shows "it opens with what matters" '.sections[0] == "What matters" and
	.findings[0] == "4 ranks sent 80 messages, 80 KiB in all, at the mpi layer." and
	any(.findings[]; . == "The traffic is uneven: rank 2 sends 2.5 times the mean.") and
	any(.findings[]; test("took about 25.0% of the time, from 10.0% on rank 0 to 40.0% on rank 3"))'
shows "its heat map has each pair" '.maps | length == 1 and .[0].colours == 2 and
	.[0].cells == ["0 to 1: 10 KiB", "1 to 2: 10 KiB", "2 to 3: 50 KiB", "3 to 0: 10 KiB"]'
shows "then a pattern's histogram, the timeline and the balance" '.captions | join("|") |
	test("Sizes of mpi send in halo: 80 messages.*Bytes sent each second.*each rank sent.*communicating")'
shows "it has no script, and every link leads into it" '.scripts == 0 and .dead_links == 0'
check_equal "it refers to nothing else" "" "$(grep -oE 'src=|url\(|@import|href="[^#]' report.html)"

check "with a fabric and evidence" render 1200 small.vernier --shape fattree:4 --evidence "$tree/tests/samples/evidence.csv"
shows "the lossy cable comes first, and is drawn" '.findings[0] == "The fabric has 1 suspect: the cable leaf2:2 - host5:1." and
	.suspects == ["leaf2:2 - host5:1: 10 KiB; a suspect"]'
shows "as is the load" 'any(.cables[]; test("host10:1: 50 KiB$"))'

scene_grid 10 10 10 | make_dump grid.vernier
check "a thousand ranks, on a narrow screen" render 500 grid.vernier
shows "are binned, beside their first ranks and their offsets" '(.maps | length == 2 and all(.cell_pixels >= 5)) and
	(.text | test("16 to a cell.*one to a cell.*r \\+ 100\t"; "p")) and (.overflows | not)'
check "in a small file" test "$(stat -c %s report.html)" -lt 400000

{
	scene_end 1 0 1 none "faults { kind queue_pair time_ns 1500s process 1 port 1 peer 1 qp_number 20 status 12 }"
	scene_end 1 1 0 none
} | make_dump blind.vernier
check "a job that failed unobserved" render 1200 blind.vernier
shows "says both, and shows no zero" '(.findings | join("|") | test("^1 connection or port failed.*not observed\\.$")) and
	.maps[0].cells == ["0 to 1: not observed", "1 to 0: not observed"] and (.text | test("\\b0 B") | not)'

for i in "${!hostile_names[@]}"; do scene_hostile "${hostile_names[i]}"; done | make_dump hostile.vernier
printf '%s\n' a,a_port,b,b_port 'h/0,1,<img src=x>,1' >cables.csv
check "hostile names" render 1200 hostile.vernier --topology cables.csv
shows "stay text" '.scripts == 0 and (.tags | index("img") | not) and all(.attributes[]; test("^on|^src") | not) and
	(.text | contains("</svg><script>alert(2)</script>") and contains("a\"b,c'"'"'d&amp;\\") and contains("one?two?[2J"))'

# page ARGUMENT...: a report's markup.
page() {
	vernierctl report "$@" -o report.html && sed '/<style>/,/<.style>/d' report.html
}

check_match "partners and crossings" "Each sends to 1 other\..<li>100.0% of the bytes cross" "$(page small.vernier)"
for rank in 0 1; do
	scene_rank $rank 2 "$(scene_mpi send $((1 - rank)) 1x8) $(scene_mpi collective - 1024x1024 "call bcast communicator 1")"
done | make_dump collective.vernier
check_match "what is said of known ends has their share" "known for 16 B of the 2.00 MiB. None of those bytes leaves" \
	"$(page collective.vernier)"
page collective.vernier --shape ring:3 >markup
check_equal "no cable is idle where traffic could not be placed" "unseen no placed traffic" \
	"$(sed -n 's/^<path class="cable \([a-z0-9]*\)".*: \(.*\)<.title>.*/\1 \2/p' markup | sort -u)"
check_match "though it is where all was" 'cable idle[^/]*: 0 B<' "$(page small.vernier --shape fattree:4)"
scene_ring 1 10x1000 | make_dump alone.vernier
check_equal "a rank is not one of its others" "<li>1 rank sent" "$(page alone.vernier | grep -oE '<li>(1 rank sent|Each sends)')"
scene_ring 2 1x8 "series { process 1 layer shmem op write direction outbound peer 1 sizes 4x1024 }" \
	"sources { source library layer shmem }" | make_dump mixed.vernier
check_match "the heavier of MPI and OpenSHMEM leads, and the other is named" \
	"2 ranks sent 8 messages, 8 KiB in all, at the shmem layer.*The mpi layer has another 2 messages, 16 B" "$(page mixed.vernier)"
for rank in 0 1; do
	scene_rank $rank 2 "series { layer mpi op send direction outbound peer 1 sizes 10x8 }" "finalized 1" "omitted_dimensions process"
done | make_dump no_process.vernier
check_match "processes that were not told apart are still counted" \
	"2 processes sent 20 messages.*Balance</h2>.[^/]*does not say which rank sent" "$(page no_process.vernier)"

check_exit "-o is needed" 2 "missing -o FILE" vernierctl report small.vernier
check_exit "the dump is not overwritten" 2 "is the dump itself" vernierctl report small.vernier -o small.vernier
mkdir dumps fabric && cp small.vernier dumps && cp cables.csv fabric && touch dumps/report.html
check_exit "nor one in a directory" 2 "is the dump itself" vernierctl report dumps -o dumps/small.vernier
check "where an older report may be" vernierctl report dumps -o dumps/report.html
for option in topology routes names evidence; do
	check_exit "nor the file of --$option" 2 "is read for --$option" \
		vernierctl report small.vernier --shape ring:3 --$option cables.csv -o cables.csv
done
check_exit "nor one of a fabric's directory" 2 "is read for --topology" \
	vernierctl report small.vernier --topology fabric -o fabric/cables.csv
vernierctl fabric snapshot --shape ring:3 -o snapshots >/dev/null
check_exit "nor a snapshot" 2 "is read for --snapshot" vernierctl report small.vernier --snapshot snapshots -o snapshots/*.fabric
check_exit "evidence needs a fabric" 2 "needs a fabric" vernierctl report small.vernier --evidence x -o report.html
tap_done
