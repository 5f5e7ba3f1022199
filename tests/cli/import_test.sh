#!/bin/bash
# SPDX-License-Identifier: MIT
# vernierctl import: exact totals from a matrix as people save it, and a cause for each refusal.
. tests/tap.sh
. tests/cli/scenes.sh
cd "$scratch" || exit

header=src,dst,messages,bytes
pairs='[.rows[] | [.src, .dst, .messages, .bytes]]'

# check_import NAME EXPECTED TEXT: the pairs of the matrix that printf makes of TEXT.
check_import() {
	rm -f m.vernier
	# shellcheck disable=SC2059
	printf "$3" | vernierctl import - -o m.vernier
	check_json "$1" "$2" "$pairs" show m.vernier --by pair --layer mpi --op send
}

# check_refusal NAME REGEX ROWS [OPTION...]
check_refusal() {
	printf '%s\n%b\n' "$header" "$3" >bad.csv
	check_exit "$1" 2 "$2" vernierctl import bad.csv -o bad.vernier "${@:4}"
}

clean='[[0,1,3,1025],[2,0,1,0]]'
check_import "ranks keep their numbers, and rows their totals" "$clean" "$header\n0,1,3,1025\n2,0,1,0\n"
check_import "so does a spreadsheet's file" "$clean" \
	'\xef\xbb\xbfTraffic\r\n\r\n"Bytes";DST;Src;Messages;note\r\n1025.0;1;0;3;"a;b"\r\n;;;;\r\n0;0;2.0;1;\r\n'
check_import "and numpy's" "$clean" "# $header\n0.00e+00,1.00e+00,3.00e+00,1.0250e+03\n2E+00,0,1,0\n"
check_import "rows of one pair add up, and empty ones add nothing" "$clean" \
	"$header\n0,1,1,25\n2,0,1,0\n1,2,0,0\n0,1,2,1000\n"
check_import "hosts get ranks as people count them, in any letter case" '[[1,0,2,20],[0,1,1,5]]' \
	"$header\nnode10,node9,2,20\nNODE9,Node10,1,5\n"
check_json "and keep their names" '["node10","node9"]' '[.rows[].node]' show m.vernier --by node

printf '%s\n0,3,1,18446744073709551000\n1,2,1,600\n' "$header" >4711.csv
vernierctl import 4711.csv --hosts 'n[1-2]' -o a.vernier
vernierctl import 4711.csv --hosts 'n[1-2]' -o b.vernier
check_match "64 bits are exact, and a second import counts nothing twice" \
	'"bytes": 18446744073709551600' "$(vernierctl show a.vernier b.vernier --by op --json)"
check_json "a rank that sent nothing is not missing" true .complete show a.vernier
check_json "the file names the job" '"4711"' '.jobs[0].id' show a.vernier
check_json "ranks fill the hosts in blocks" '["n1","n1","n2","n2"]' '[.rows | sort_by(.rank)[].host]' \
	show a.vernier --by rank

check_refusal "ranks and names do not mix" 'bad.csv:3: dst: "node1" is a name' '0,1,1,1\n0,node1,1,1'
check_refusal "a negative count" 'bad.csv:2: bytes' '0,1,1,-1'
check_refusal "a fraction of a rank" 'bad.csv:2: src' '0.5,1,1,1'
check_refusal "a rounded number" 'bad.csv:2: bytes: .*rounded' '0,1,1,1.89E+07'
check_refusal "a failed formula is no comment" "bad.csv:2: src: .*spreadsheet's error" '#DIV/0!,1,1,1\n0,1,1,1'
check_refusal "digits in groups" 'bad.csv:2: bytes' '0,1,1,"1,000"'
check_refusal "bytes in no message" 'bad.csv:2: there are bytes and no messages' '0,1,0,1'
check_refusal "a rank past the limit" 'bad.csv:2: .*1,048,576' '0,1048576,1,1'
check_refusal "a total past 64 bits" 'bad.csv:3: .*64 bits' '0,1,1,18446744073709551615\n1,0,1,1'
check_refusal "no rows" 'no row' ''
check_refusal "uneven blocks" '3 ranks do not fill 2 hosts' '0,2,1,1' --hosts a,b
check_refusal "hosts given twice" 'leave out --hosts' 'a,b,1,1' --hosts a,b
header=$header,src_host,dst_host
check_refusal "a rank on two hosts" 'bad.csv:3: rank 1 is on c here, and on b above' '0,1,1,1,a,b\n1,0,1,1,c,a'
header=src,dst,bytes
check_refusal "a missing column" 'messages' '0,1,1'
check "a refusal leaves no file" test ! -e bad.vernier
printf 'src,dst,messages,bytes\n0,1,1,1\n' >own.csv
check_exit "the matrix is not overwritten" 2 'the matrix itself' vernierctl import own.csv -o ./own.csv
mkdir spool
vernierctl import own.csv -o spool/own.vernier
check_json "a matrix has no duration to compare" '[]' .reasons job explain own --baseline own --spool spool
tap_done
