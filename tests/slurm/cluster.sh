# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Debian's Slurm with two nodes, each with an installed Vernier and a /run and /var/spool of its own.
# Source this as root in new mount, network, pid and UTS namespaces: all ends with the shell.

# shellcheck disable=SC2154
prefix=$work/prefix shared=$work/shared
export SLURM_CONF=$work/slurm.conf
unset VERNIER_SEGMENTS VERNIER_SOCKET TMPDIR

cluster_prepare() {
	chmod 755 "$work"
	ip link set lo up
	# Open MPI takes loopback for no way to another node.
	ip link add cluster type bridge && ip address add 10.99.0.1/24 dev cluster && ip link set cluster up
	export OMPI_MCA_btl_tcp_if_include=cluster OMPI_MCA_oob_tcp_if_include=cluster
	cp -a /etc "$work/etc" && mount --bind "$work/etc" /etc || return
	rm -rf /etc/vernier
	printf '%s\n' "alice:x:4001:4001::$shared:/bin/sh" "bob:x:4002:4002::$shared:/bin/sh" >>/etc/passwd
	printf '%s\n' "alice:x:4001:" "bob:x:4002:" >>/etc/group
	rm -f /etc/hosts
	printf '%s\n' "127.0.0.1 localhost" "10.99.0.1 head n1 n2" >/etc/hosts
	hostname head
	install -d -m 1777 "$shared"
	env -u MAKEFLAGS make -s -o build/bin/vernierd -o build/bin/vernierctl -o build/bin/vernier-discover \
		-o build/lib/libvernier.so -o build/lib/libvernier-files.so install PREFIX="$prefix" >/dev/null
	cat >"$SLURM_CONF" <<-END
		ClusterName=lab
		SlurmctldHost=head
		SlurmUser=root
		AuthType=auth/none
		CredType=cred/none
		MailProg=/bin/true
		ProctrackType=proctrack/linuxproc
		SelectType=select/cons_tres
		SlurmdParameters=config_overrides
		SchedulerParameters=batch_sched_delay=0,sched_interval=1
		MpiDefault=pmix
		KillWait=2
		ReturnToService=2
		StateSaveLocation=$work/state
		SlurmctldPidFile=$work/slurmctld.pid
		TmpFS=/var/spool
		SlurmdSpoolDir=/var/spool/slurmd
		TaskProlog=$prefix/libexec/vernier/slurm/task-prolog
		Epilog=$prefix/libexec/vernier/slurm/epilog
		NodeName=n1 Port=17001 CPUs=8
		NodeName=n2 Port=17002 CPUs=8
		PartitionName=watched Nodes=n1,n2 Default=YES
		PartitionName=private Nodes=n1,n2
	END
}

# node_start NAME
node_start() {
	# shellcheck disable=SC2016
	unshare --mount --uts bash -ec 'hostname "$1"; for private in /run /var/spool /dev/shm; do mount -t tmpfs none $private; done
		"$2/sbin/vernierd" --daemonize; exec slurmd -D -N "$1"' - "$1" "$prefix" >"$work/$1.log" 2>&1 &
	echo $! >"$work/$1.pid"
}

# on NODE COMMAND...
on() {
	nsenter --target "$(<"$work/$1.pid")" --mount --uts "${@:2}"
}

nodes_are_idle() {
	[ "$(sinfo -h -p watched -o '%D %T')" = "2 idle" ]
}

cluster_start() {
	slurmctld -D >"$work/slurmctld.log" 2>&1 &
	node_start n1
	node_start n2
	wait_until 60 nodes_are_idle
}

# submit USER SCRIPT [OPTION...]: prints the job's id.
submit() {
	(cd "$shared" && setpriv --reuid "$1" --regid "$1" --clear-groups sbatch --parsable --wrap "$2" "${@:3}")
}
