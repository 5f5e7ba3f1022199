#!/bin/bash
# SPDX-License-Identifier: MIT
# Inside the guest: have systemd take over, with Vernier's units, the journal, and systemd.sh.
set -eu
cp -a build/lab/installed/run/prefix /run
units=/run/prefix/lib/systemd/system
cp /lib/systemd/system/systemd-journald{.service,.socket,-dev-log.socket} "$units"
for target in sysinit basic timers; do
	printf '[Unit]\nDefaultDependencies=no\n' >"$units/$target.target"
done
cat >"$units/trial.service" <<EOF
[Unit]
Wants=systemd-journald.service
After=systemd-journald.service
[Service]
WorkingDirectory=$PWD
Environment=CHECKOUT=$CHECKOUT
Environment=PATH=/run/prefix/bin:/run/prefix/sbin:$PATH VERNIER_MODULE=$VERNIER_MODULE "MODPROBE_OPTIONS=$MODPROBE_OPTIONS"
LimitMEMLOCK=infinity
ExecStart=bash -c 'tests/lab/systemd.sh >/dev/console 2>&1; echo \$\$? >/run/out/exit; sync; busybox poweroff -f'
EOF
mount -t tmpfs none /var/lib
install /dev/stdin /run/init <<EOF
#!/bin/sh
export SYSTEMD_UNIT_PATH=$units SYSTEMD_GENERATOR_PATH=/run/none
exec /lib/systemd/systemd --unit=trial.service --show-status=no
EOF
