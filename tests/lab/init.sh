#!/bin/busybox sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# The guest's first process: mount what guest.sh shares, run its command, and power off.
/bin/busybox --install -s /bin
while read -r name; do insmod "/modules/$name"; done </modules/order

options=trans=virtio,version=9p2000.L,msize=512000
checkout=$(cat /checkout-path)
mount -t 9p -o $options,ro,cache=loose root /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t devtmpfs dev /host/dev
mkdir /host/dev/shm /host/dev/pts
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr
mount -t devpts pts /host/dev/pts
for folder in tmp run dev/shm var/tmp var/log var/spool; do mount -t tmpfs tmp /host/$folder; done
chmod 755 /host/run /host/var/log /host/var/spool
mount -t cgroup2 cgroup /host/sys/fs/cgroup
mount -t tracefs trace /host/sys/kernel/tracing
mount -t bpf bpf /host/sys/fs/bpf
mkdir -p "/host$checkout" /host/run/kernel /host/run/out
mount -t 9p -o $options,ro,cache=loose checkout "/host$checkout"
mount -t 9p -o $options,ro,cache=loose kernel /host/run/kernel
mount -t 9p -o $options out /host/run/out

# The modules are not under /lib/modules, so the kernel's own requests need a wrapper.
printf '#!/bin/sh\nexec /sbin/modprobe -d /run/kernel "$@"\n' >/host/run/modprobe
chmod +x /host/run/modprobe
echo /run/modprobe >/host/proc/sys/kernel/modprobe

# Under emulation Debian's jq takes a second to start, and gojq a tenth of that.
mkdir /host/run/bin
ln -s /usr/bin/gojq /host/run/bin/jq

cp /command /host/run/command
ip link set lo up
hostname localhost
VERNIER_MODULE=$checkout/build/kmod/$(uname -r)/vernier.ko
export VERNIER_MODULE HOME=/tmp MODPROBE_OPTIONS="-d /run/kernel" CHECKOUT="$checkout"
export PATH="$checkout/build/bin:$checkout/build/selftests:/run/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Level 0 keeps the kernel's "Power down" line out of the command's output.
# shellcheck disable=SC2016
exec /bin/switch_root /host /bin/bash -c 'ulimit -l unlimited; cd "$CHECKOUT"; bash /run/command
	status=$?; [ -x /run/init ] && exec /run/init
	echo $status >/run/out/exit; sync; echo 0 >/proc/sys/kernel/printk; exec busybox poweroff -f'
