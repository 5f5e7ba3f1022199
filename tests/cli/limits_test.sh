#!/bin/bash
# SPDX-License-Identifier: MIT
# Input past each stated limit, endless where it can be, is refused within 256 MiB and 5 s of CPU.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

capped() {
	prlimit --as=$((256 << 20)) --cpu=5 "$@"
}

# refused NAME REGEX ARGUMENT...
refused() {
	check_exit "$1" 2 "$2" capped vernierctl "${@:3}"
}

endless_line() {
	echo "$1"
	tr '\0' x </dev/zero
}

refused "a rank past 1,048,576" ":2: .*1,048,576" import <(printf '%s\n' src,dst,messages,bytes 0,4000000000,1,1) -o x
refused "a host list past it" "1,048,576" import <(printf '%s\n' src,dst,messages,bytes 0,1,1,1) --hosts 'n[1-99999]x[1-99999]' -o x
scene_rank 0 1 "communicators { members { count 4000000000 stride 1 } } $(scene_mpi collective - 1x8 "communicator 2")" \
	"world_size 4000000000" | make_dump vast.vernier
for command in "show" "report -o x" "export -o x" "anonymize -o x" "diff vast.vernier"; do
	# shellcheck disable=SC2086
	check "a dump that claims 4,000,000,000 ranks costs ${command%% *} nothing" capped vernierctl $command vast.vernier
done

refused "a subnet past 49,151 LIDs" "49,151" fabric show --shape fattree:128
refused "the same from a file" "49,151" fabric show --topology <(seq 300 | sed 's/.*/SwitchName=s& Nodes=n&x[1-200]/')
refused "a switch past 255 ports" "255" fabric show --topology <(echo 'SwitchName=s Nodes=n[1-1000000]')
refused "the same by names" ":257: .*255 ports" fabric show \
	--topology <(echo a,a_port,b,b_port && seq inf | sed 's|.*|h&/0,1,s,Eth1/&|')

refused "an endless line in a topology" ":2: .*64 KiB" fabric show --topology <(endless_line a,a_port,b,b_port)
refused "in routes" ":2: .*64 KiB" fabric show --shape ring:4 --routes <(endless_line switch,destination,port)
refused "in a name map" ":2: .*64 KiB" fabric show --shape ring:4 --names <(endless_line '# names')
refused "in evidence" ":2: .*64 KiB" diagnose --shape ring:4 --evidence <(endless_line src,dst,sent,failed)
refused "in a matrix" ":2: .*64 KiB" import <(endless_line src,dst,messages,bytes) -o x
check_exit "in a configuration" 2 ":2: .*64 KiB" capped vernierd --check-config <(endless_line '[daemon]')

# A sound mark before a frame of 1 GiB of zeros.
head -c 1G /dev/zero | zstd -q -1 --stream-size=$((1 << 30)) | python3 -c 'import struct, sys, zlib
frame = sys.stdin.buffer.read()
mark = struct.pack("<II7scHHIII", 0x184D2A56, 28, b"VERNIER", b"H", 1, 0, 0, len(frame), zlib.crc32(frame))
sys.stdout.buffer.write(mark + struct.pack("<I", zlib.crc32(mark)) + frame)' >bomb.vernier
refused "a dump that would inflate to 1 GiB" "bomb.vernier.*within its limit" show bomb.vernier
refused "an endless file that is no dump" "/dev/zero" show /dev/zero
tap_done
