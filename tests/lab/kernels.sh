#!/bin/bash
# SPDX-License-Identifier: MIT
# kernels.sh DIR PART...: download Debian packages and unpack them under DIR. Nothing is installed.
#
#   6.1, 6.12   DIR/SERIES/{release,vmlinuz,headers,lib/modules}; "headers" is a KDIR
#   tools       DIR/tools/{kselftest,scripts}: the kselftest headers and checkpatch.pl
set -euo pipefail

# The versioned package that a meta-package stands for.
resolve() {
	apt-cache depends "$1" | awk -v want="$2" '$1 ~ /Depends:/ && $2 ~ want { print $2; exit }' | grep . || {
		echo "kernels.sh: apt knows no $1; the lab needs Debian 12 and a fresh \"apt-get update\"" >&2
		return 1
	}
}

unpack() {
	local into=$1 package
	shift
	mkdir -p "$into/debs"
	(cd "$into/debs" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@")
	for package in "$into"/debs/*.deb; do
		dpkg-deb -x "$package" "$into"
	done
	rm -r "$into/debs"
}

fetch_kernel() {
	local into=$1 flavour=$2 image release headers common
	image=$(resolve "linux-image-$flavour" '^linux-image-')
	release=${image#linux-image-}
	headers=linux-headers-$release
	common=$(resolve "$headers" '-common$')
	unpack "$into" "$image" "$headers" "$common" "$(resolve "$headers" '^linux-kbuild-')"

	if [ ! -d "$into/lib/modules" ]; then
		mkdir -p "$into/lib"
		ln -s ../usr/lib/modules "$into/lib/modules"
	fi
	depmod -b "$into" "$release"
	ln -s "boot/vmlinuz-$release" "$into/vmlinuz"
	ln -s "usr/src/$headers" "$into/headers"
	# The packaged Makefile names its other half by an absolute path.
	sed -i "s|/usr/src/|$into/usr/src/|g" "$into/headers/Makefile"
	echo "$release" >"$into/release"
}

fetch_tools() {
	local into=$1
	unpack "$into" linux-source-6.12
	tar -C "$into" -xf "$into/usr/src/linux-source-6.12.tar.xz" --strip-components=1 --wildcards \
		'*/tools/testing/selftests/kselftest*.h' '*/scripts/checkpatch.pl' \
		'*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch'
	mv "$into/tools/testing/selftests" "$into/kselftest"
	rm -r "${into:?}/usr" "$into/tools"
	echo 6.12 >"$into/release"
}

mkdir -p "$1"
top=$(realpath "$1")
shift
for part; do
	# "release" is written last, so an interrupted run starts over.
	[ ! -e "$top/$part/release" ] || continue
	rm -rf "${top:?}/$part"
	echo "  FETCH   $part" >&2
	case $part in
	6.1) fetch_kernel "$top/$part" amd64 ;;
	6.12) fetch_kernel "$top/$part" 6.12-amd64 ;;
	tools) fetch_tools "$top/$part" ;;
	*)
		echo "kernels.sh: unknown part \"$part\"; choose 6.1, 6.12 or tools" >&2
		exit 2
		;;
	esac
done
