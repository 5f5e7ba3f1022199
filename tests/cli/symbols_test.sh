#!/bin/bash
# SPDX-License-Identifier: MIT
# Of two archives that define one name the linker takes the first, and says nothing.
. tests/tap.sh

names=$(nm --defined-only --extern-only --just-symbols build/obj/lib{ctl,daemon,plan,sim,analysis,fabric,segment,identity,core}.a \
	build/obj/userspace/replay/*.o | grep '^[a-z_0-9]\+$')
check "the parts are built" grep -qx fabric_check <<<"$names"
check_equal "no name is defined in two of them" "" "$(sort <<<"$names" | uniq -d | xargs)"
tap_done
