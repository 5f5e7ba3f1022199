#!/bin/bash
# SPDX-License-Identifier: MIT
# guest.sh 6.1|6.12 COMMAND: run COMMAND as root under that Debian kernel, in software emulation.
#
# The guest has no network card. It sees the host's root and this checkout read-only, starts in the
# checkout with the built programs on its PATH, and exits as COMMAND did. It is given:
#
#   VERNIER_MODULE   the module built for its kernel
#   /run/out         the one writable host folder: LAB_OUT, or build/lab/SERIES
#
# If COMMAND leaves a program at /run/init, that becomes process 1 and must write /run/out/exit.
# LAB_TIMEOUT (seconds, 300) bounds the run, and LAB_APPEND adds boot options.
set -euo pipefail
[ $# -eq 2 ] || { echo "usage: guest.sh 6.1|6.12 COMMAND" >&2; exit 2; }

top=$(realpath "$(dirname "$0")/../..")
"$top/tests/lab/kernels.sh" "$top/build/kernels" "$1"
kernel=$(realpath "$top/build/kernels/$1")
release=$(cat "$kernel/release")
out=${LAB_OUT:-$top/build/lab/$1}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out" "$stage"/root/{bin,modules,host}
PATH=$PATH:/usr/sbin:/sbin

cp "$(command -v busybox)" "$stage/root/bin/busybox"
install -m 755 "$top/tests/lab/init.sh" "$stage/root/init"
echo "$top" >"$stage/root/checkout-path"
printf '%s\n' "$2" >"$stage/root/command"
modprobe -d "$kernel" -S "$release" --show-depends -a virtio_pci 9pnet_virtio 9p |
	awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
	name=$(basename "${module%.xz}")
	xz -dcf "$module" >"$stage/root/modules/$name"
	echo "$name" >>"$stage/root/modules/order"
done
(cd "$stage/root" && find . | cpio -o -H newc --quiet) >"$stage/initrd"

# Guests take turns: two at once starve each other into the transport's timeouts.
exec 9>"/tmp/vernier-lab-$(id -u).lock"
flock -n 9 || { echo "guest.sh: waiting for another guest to end" >&2; flock 9; }

share() { echo "local,path=${2//,/,,},mount_tag=$1,security_model=none,multidevs=remap${3:+,$3}"; }
rm -f "$out/exit"
# thread=single: with a thread per CPU, QEMU 7.2 crashes the guest when a kprobe patches kernel text.
# norandmaps: the emulator translates a library anew for each address that it is loaded at.
timeout --foreground "${LAB_TIMEOUT:-300}" qemu-system-x86_64 -accel tcg,thread=single -cpu qemu64 \
	-smp 2 -m 3072 -nic none -nodefaults -display none -serial stdio -no-reboot \
	-kernel "$kernel/vmlinuz" -initrd "$stage/initrd" \
	-append "console=ttyS0 quiet loglevel=3 panic=-1 mitigations=off tsc=reliable norandmaps ${LAB_APPEND-}" \
	-virtfs "$(share root / readonly=on)" -virtfs "$(share checkout "$top" readonly=on)" \
	-virtfs "$(share kernel "$kernel" readonly=on)" -virtfs "$(share out "$(realpath "$out")")" \
	</dev/null | sed -u 's/\r$//' || true

if [ ! -s "$out/exit" ]; then
	echo "guest.sh: the $release guest crashed or ran past ${LAB_TIMEOUT:-300} s" >&2
	exit 2
fi
exit "$(cat "$out/exit")"
