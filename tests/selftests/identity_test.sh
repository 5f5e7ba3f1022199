#!/bin/bash
# SPDX-License-Identifier: MIT
# Identity against a real /proc, real cgroups and a real mpirun.
# shellcheck source=tests/tap.sh
. tests/tap.sh
# shellcheck source=tests/selftests/lib.sh
. tests/selftests/lib.sh

as_user=(setpriv --reuid 1000 --regid 1000 --clear-groups)

# values TEXT KEY...: each key's distinct values among the identities in TEXT, joined by commas.
values() {
	local key word list result=()
	for key in "${@:2}"; do
		list=
		for word in $1; do
			[[ $word != "$key="* || ,$list, == *",${word#*=},"* ]] || list+=${list:+,}${word#*=}
		done
		result+=("$list")
	done
	echo "${result[*]}"
}

# in_cgroup DIRECTORY COMMAND...
in_cgroup() (
	echo "$BASHPID" >"$1/cgroup.procs"
	exec "${@:2}"
)

found=$(SLURM_JOB_ID=9 SLURM_PROCID=3 in_job 4711 "${as_user[@]}" identify thread)
check_equal "a thread in a Slurm cgroup, with another job's id in its environment" \
	"slurm 4711 0 1000 1 3 slurm:4711.0 $(stat -c %i "$JOB_CGROUPS/job_4711") 1" \
	"$(values "$found" scheduler job step uid own_pid rank world cgroup alive)"

id=$(stat -c %i "$JOB_CGROUPS/job_4711/step_0/user/task_0")
check_equal "a process that is gone is placed by its cgroup's handle, for root alone" "4711 0" \
	"$(values "$(identify cgroup "$id")" job uid)"
check_equal "without privilege it is placed by a search" 4711 \
	"$(values "$("${as_user[@]}" identify cgroup "$id")" job)"
job_end 4711
check_equal "with its cgroup gone too it is a job of its own, and over" "process 0" \
	"$(values "$(identify cgroup "$id")" scheduler alive)"

own=/sys/fs/cgroup/delegated.slice
mkdir "$own"
chown 1000 "$own"
"${as_user[@]}" mkdir -p "$own/slurmstepd.scope/job_4711"
check_equal "a job's name in a user's own cgroups is not believed" process \
	"$(values "$(in_cgroup "$own/slurmstepd.scope/job_4711" "${as_user[@]}" identify)" scheduler)"
rmdir "$own"{/slurmstepd.scope{/job_4711,},}

tree='p[0-9]+-[0-9a-z]{6}'
check_match "a program and its forked worker are one job" "^scheduler=process job=($tree) .*job=\\1 " \
	"$(identify workers)"
check_match "two programs of one script are two jobs" "^$tree,$tree\$" \
	"$(values "$(identify && identify)" job)"

launch=(mpirun --allow-run-as-root --oversubscribe --mca plm isolated -np 1 identify
	: -np 1 sh -c 'identify; true')
first=$("${launch[@]}")
check_match "ranks under mpirun are one job and one world, through a shell too" \
	"^$tree mpirun (0,1|1,0) 2 pmix:[^,]+\$" "$(values "$first" job name rank size world)"
second=$(in_job 4712 "${launch[@]}")
check_match "mpirun in a Slurm job is that job, and a world of its own" "^$tree,4712 pmix:[^,]+,pmix:[^,]+\$" \
	"$(values "$first $second" job world)"

tap_done
