#!/bin/bash
# SPDX-License-Identifier: MIT
# A user without root builds and installs the library alone, on a host that has nothing for the
# daemon, the module or MPI.
source tests/tap.sh
source tests/mpi/lib.sh

tree=$work/tree prefix="$work/home/a prefix"
mkdir -p "$tree/build" "$work"/{home,tools,packages}
cp -a Makefile Documentation bpf include kmod packaging scripts tests userspace "$tree"
# To save time the parts' objects are reused, but for a few. Each has a list of the headers it read.
cp -a --parents build/generated/{core,ctl} build/{obj,pic}/{build,userspace} "$tree"
rm -r "$tree"/build/obj/userspace/{daemon,discover,ctl/main.o} "$tree/build/pic/userspace/files/files.o"
cp "$(mpi_program mpich ring)" "$work"

for tool in sh cc as ld ar make pkg-config protoc-c protoc-gen-c install sed find mkdir rm printf uname cut od; do
	ln -s "$(type -P $tool)" "$work/tools"
done
for package in libprotobuf-c libzstd inih json-c libelf ncursesw zlib; do
	cp "$(pkg-config --variable pcfiledir $package)/$package.pc" "$work/packages"
done

as_user=(env -i "PATH=$work/tools" "HOME=$work/home" "TMPDIR=$TMPDIR" "VERNIER_SEGMENTS=$VERNIER_SEGMENTS"
	"PKG_CONFIG_LIBDIR=$work/packages" UCX_TLS=self)
if [ "$(id -u)" = 0 ]; then
	chown -R nobody "$work"
	as_user=(setpriv --reuid nobody --regid nogroup --clear-groups "${as_user[@]}")
fi
user_make() { "${as_user[@]}" make -s -j "$(nproc)" -C "$tree" PREFIX="$prefix" "$@"; }
files() { find "$work/home" ! -type d -printf '%P\n' | sed 's|^[^/]*/||' | sort | xargs; }
needed() { readelf -d "$@" | sed -n 's/.*NEEDED.*\[\(.*\)\.so.*/\1/p' | grep -v '^ld-' | sort -u | xargs; }

check_equal "install-library, without a complaint" "" "$(user_make install-library 2>&1 | grep -v '^  [A-Z]')"
check "nothing of the daemon's was built" test ! -e "$tree/build/bpf" -a ! -e "$tree/build/obj/userspace/daemon"
headers=$(find "$tree/build" -name '*.d' -exec cat {} + | tr ' ' '\n' | grep -E '^/.*\.h$|\.skel\.h$' | sort -u)
check_match "its headers are known" /stdio.h "$headers"
check_equal "and none is of BPF, netlink, systemd, verbs or MPI" "" \
	"$(grep -E 'bpf|skel|netlink|libnl|systemd|infiniband|rdma|libdw|/mpi|shmem' <<<"$headers")"
check_equal "installs these" "bin/vernierctl include/vernier.f90 include/vernier.h lib/libvernier-files.so \
lib/libvernier.so lib/pkgconfig/vernier.pc share/man/man1/vernierctl.1" "$(files)"
check_equal "the library needs only libc" libc "$(needed "$prefix/lib/libvernier.so")"
check_equal "and the rest nothing of the daemon's" "" \
	"$(needed "$prefix"/{bin/vernierctl,lib/*.so} | grep -E 'bpf|libnl|systemd|verbs|mpi|libdw')"

flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs vernier)
echo '#include <vernier.h>
int main(void) { vernier_pattern_begin("a"); vernier_pattern_end(); }' >"$work/user.c"
check "a program builds with pkg-config's flags, and runs" eval "cc -o $work/user $work/user.c $flags && $work/user"

rm -r "$tree/build"
mv "$prefix" "$prefix, moved"
check_exit "vernierctl finds its library wherever the prefix is" 0 "Wrote $work/ring.vernier" \
	"${as_user[@]}" "$prefix, moved/bin/vernierctl" run -o "$work/ring.vernier" "$work/ring"
check_equal "and records" "0 0 10 80" "$(mpi_pairs "$work/ring.vernier")"
mv "$prefix, moved" "$prefix"
rm "$prefix/lib/libvernier.so"
check_exit "or says that it is missing" 2 "no libvernier.so in $prefix/lib" "$prefix/bin/vernierctl" run true

check "uninstall-library" user_make uninstall-library
check_equal "leaves no file" "" "$(files)"
tap_done
