#!/bin/bash
# SPDX-License-Identifier: MIT
# The administrator's commands on a real kernel, and what one user can learn of another's job.
source tests/tap.sh
source tests/selftests/lib.sh

export VERNIER_SOCKET=$LAB/host0.socket
trap 'vernierctl stop >/dev/null 2>&1; lab_cleanup' EXIT
config=$LAB/host0.conf
# Other users may be unable to reach the checkout.
cp "$(command -v vernierctl)" "$LAB/"

user_words() { echo "setpriv --reuid $1 --regid $1 --clear-groups"; }
# shellcheck disable=SC2046
user_ctl() { $(user_words "$1") "$LAB/vernierctl" "${@:2}"; }
job_states() { jq -r '[.jobs[] | "\(.id):\(.state)"] | sort | join(" ")'; }

# The real module against the real ib_core, which the guest keeps outside /lib/modules.
mkdir -p "$LAB/root"/{lib,sys/fs}
ln -s /proc "$LAB/root/proc"
ln -s /run/kernel/lib/modules "$LAB/root/lib/modules"
daemon_configure 0
check_exit "doctor: the module would load" 1 'vernier.ko is not loaded.*RDMA symbols agree' \
	env VERNIER_SYSROOT="$LAB/root" vernierctl doctor --config "$config"

daemon_configure 0 "[sources]" "module = on"
check_exit "start" 0 'started, pid' vernierctl start --config "$config"
check "it loaded the module" test -d /sys/module/vernier
check_exit "doctor finds no problem" 0 'every message on soft-RoCE.*rxe0 port 1 is active' \
	vernierctl doctor

modes=$(stat -c %a /dev/infiniband/uverbs0)
chmod 666 /dev/infiniband/uverbs*
TRAFFIC_WRAPPER=$(user_words 4001) traffic 701 1 0 ibv_rc_pingpong -e -n 10 -s 100
job_end 701
TRAFFIC_WRAPPER=$(user_words 4002) traffic 702 1 0 ibv_rc_pingpong -e -n 10 -s 100
chmod "$modes" /dev/infiniband/uverbs*
stored() { compgen -G "$SPOOL/701/host0.????????????????????????????????.vernier"; }
wait_until 10 stored

check_equal "root sees both jobs" "701:ended 702:running" "$(vernierctl job list --json | job_states)"
check_equal "a user, their ended job" "701:ended" "$(user_ctl 4001 job list --json | job_states)"
check_equal "another, their running one" "702:running" "$(user_ctl 4002 job list --json | job_states)"
check_equal "with its messages" 10 "$(user_ctl 4002 job dump 702 -o - |
	vernierctl show - --by op --op send --json | jq '.rows[0].messages')"
missing=$(user_ctl 4001 job show 703 2>&1; echo "exit $?")
check_match "a missing job is an error" 'exit 2$' "$missing"
check_equal "a foreign running job looks the same" "${missing//703/702}" \
	"$(user_ctl 4001 job show 702 2>&1; echo "exit $?")"
check_equal "so does a foreign ended one" "${missing//703/701}" \
	"$(user_ctl 4002 job show 701 2>&1; echo "exit $?")"
check_exit "a user reads their file" 0 send user_ctl 4001 show "$(stored)" --by op
check_exit "and no other's" 2 'Permission denied' user_ctl 4002 show "$(stored)"
check_equal "nor finds it by searching the spool" "" \
	"$(user_ctl 4003 job list --spool "$SPOOL" --json | jq -r '.jobs[].id' 2>&1)"
check_exit "a user may not attach" 2 'permission denied' user_ctl 4001 attach $$

check_exit "stop" 0 'has stopped' vernierctl stop
check_equal "the running job's dump is written by then" "701:ended 702:interrupted" \
	"$(vernierctl job list --spool "$SPOOL" --json | job_states)"
check "and the module is free" rmmod vernier

mkdir "$LAB/small"
mount -t tmpfs -o size=1m small "$LAB/small"
SPOOL=$LAB/small/spool daemon_configure 0
check_exit "doctor: a spool that is nearly full" 1 'nearly full: 1 MiB free' \
	vernierctl doctor --config "$config"
umount "$LAB/small"
tap_done
