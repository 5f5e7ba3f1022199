# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the tests of the administrator's commands share: a directory, an empty system root, and
# mocks of every program that could change this machine. On exit, their daemon is stopped.

work=$(mktemp -d /tmp/vernier.XXXXXX)
chmod 755 "$work"
mkdir -p "$work"/{bin,mocks,root}
# A copy, so that it finds no build tree beside it, and so that other users can run it.
cp "$(command -v vernierctl)" "$work/bin/"
# shellcheck disable=SC2034
real_daemon=$(command -v vernierd)
export VERNIER_SYSROOT=$work/root VERNIER_SOCKET=$work/run/control LC_ALL=C
export VERNIER_SEGMENTS=$work/segments
PATH=$work/mocks:$work/bin:$PATH
trap 'vernierctl stop >/dev/null 2>&1; rm -rf "$work"' EXIT

# mock NAME SCRIPT: a program that notes its arguments in $work/calls, and then runs SCRIPT.
mock() {
	printf '#!/bin/bash\necho "%s $*" >>%q\n%s\n' "$1" "$work/calls" "$2" >"$work/mocks/$1"
	chmod 755 "$work/mocks/$1"
}
for program in systemctl modprobe insmod; do mock "$program" "exit 1"; done

# put PATH TEXT: a file of the system root.
put() {
	mkdir -p "$(dirname "$VERNIER_SYSROOT$1")"
	printf '%b\n' "$2" >"$VERNIER_SYSROOT$1"
}

# configure FILE [LINE...]: the lines go on from the [sources] section.
configure() {
	printf '%s\n' "[daemon]" "socket = $VERNIER_SOCKET" "spool = $work/spool" "[sources]" \
		"${@:2}" >"$1"
}

# configure_harmless FILE [LINE...]: a daemon that touches neither the kernel nor an adapter.
configure_harmless() {
	configure "$1" "module = off" "bpf = off" "processes = off" "attach = off" "counters = off" \
		"${@:2}"
}

# as_user UID COMMAND...
as_user() {
	setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}
