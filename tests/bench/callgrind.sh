# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Counting with callgrind. A program collects only its loops, and leaves three dumps named
# "LOOP MESSAGES" for each: of its warming up, of a short run and of a longer one.

# shellcheck disable=SC2034
callgrind=(valgrind -q --tool=callgrind --collect-atstart=no --combine-dumps=yes --collect-bus=yes
	--collect-systime=yes --compress-strings=no --compress-pos=no)

# callgrind_instructions FILE: "LOOP INSTRUCTIONS" for a message, from the two runs' difference.
callgrind_instructions() {
	awk '/^desc: Trigger:/ { name = $3 == "Client" ? $5 : ""; messages = $6 }
	/^totals:/ && name {
		if (++dumps[name] == 3)
			print name, ($2 - shorter) / (messages - shorter_messages)
		shorter = $2
		shorter_messages = messages
	}' "$1"
}

# callgrind_hazards FILE: what libvernier's own code does that a hot path must not. Locks and
# allocation are calls of libc, so all those count but for the clock, errno, and work on memory.
# The first message of a bucket may do all this, so a loop fails from once in 100 messages, and
# the whole fails unless warming up shows atomics and calls, as the count would then be blind.
callgrind_hazards() {
	awk '/^desc: Trigger:/ { name = $3 == "Client" ? $5 : ""; messages = $6; dumps[name]++ }
	/^events:/ { for (i = 2; i <= NF; i++) column[$i] = i }
	/^ob=/ { own = name && /libvernier/ }
	/^cob=/ { libc = /\/(libc\.so|libpthread|ld-linux)/ }
	/^cfn=/ { libc = libc && !/clock_gettime|mem(cmp|cpy|set)|errno_location/ }
	/^calls=/ { calls += own && libc ? substr($1, 7) : 0; libc = 0; getline; next }
	/^[0-9]/ && own { atomics += $column["Ge"]; system_calls += $column["sysCount"] }
	/^totals:/ {
		if (name && dumps[name] == 1) {
			warming += calls && atomics
		} else if (name) {
			all_messages += messages
			all_atomics += atomics
			all_system_calls += system_calls
			all_calls += calls
			if (100 * (atomics + system_calls + calls) >= messages)
				failed = failed " " name
		}
		atomics = system_calls = calls = 0
	}
	END {
		printf "%d atomic instructions, %d system calls and %d calls of libc in %d messages%s\n",
			all_atomics, all_system_calls, all_calls, all_messages,
			failed ? "; TOO MANY in" failed : warming ? "" : "; BUT NONE while warming up"
		exit failed || !warming
	}' "$1"
}
