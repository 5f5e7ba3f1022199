#!/bin/bash
# SPDX-License-Identifier: MIT
# prototypes.sh OSHCC: compare the wrappers with the header of that OpenSHMEM. Prints each
# function whose arguments or result would travel differently, or that has no wrapper but should.
set -euo pipefail
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Local, or only a poll: they send nothing, and never wait.
unwrapped='_(my_pe|n_pes|accessible|ptr|cache.*|udcflush.*|query_thread|info_.*|signal_fetch)$'
unwrapped+='|_test(_all|_any|_some)?(_vector)?$|_(team_translate_pe|team_get_config|ctx_get_team)$'
# Open MPI declares a shmem_broadcast that it does not have.
unwrapped+='|^shmem_broadcast$'

# Print "NAME RESULT,ARGUMENT,..." from gcc's -aux-info, with every pointer alike.
signatures() {
	sed -nE 's/^\/\*[^*]*\*\/ extern (.*[ *])(shmemx?_\w+) \((.*)\);.*/\2 \1,\3/p' "$1" |
		sed -E 's/(const|volatile) //g; s/([ ,])[^,]*(\*|shmem_ctx_t|shmem_team_t) ?(,|$)/\1*\3/g
			s/,[^,]*(\*|shmem_ctx_t|shmem_team_t) ?(,|$)/,*\2/g; s/ *, */,/g; s/ /\t/' | sort -u
}

printf '#include <shmem.h>\n#include <shmemx.h>\n' >"$work/theirs.c"
"$1" -fsyntax-only -aux-info "$work/theirs" "$work/theirs.c"
gcc -Iuserspace -fsyntax-only -aux-info "$work/ours" -x c - <<'END'
#include <stddef.h>
#include <stdint.h>
#include "preload/shmem_table.h"
#define SHMEM_ROW(result, name, parameters, ...) result name parameters;
SHMEM_TABLE SHMEM_LIFE_TABLE
END

# A wrapper that passes on six words suits any function of up to six integers and pointers.
join -t $'\t' -a 1 <(signatures "$work/theirs") <(signatures "$work/ours") |
	awk -F '\t' -v unwrapped="$unwrapped" '
		NF == 2 { if ($1 !~ unwrapped) print $1 " has no wrapper"; next }
		$2 == $3 || ($3 ~ /^uintptr_t/ && $2 !~ /float|double/ && split($2, _, ",") <= 7) { same++; next }
		{ print $1 " is " $2 ", and its wrapper " $3 }
		END { print same + 0 " agree" }'
