# SPDX-License-Identifier: GPL-2.0

obj-m := vernier.o
vernier-y := $(addprefix kmod/,main.o netlink.o session.o device.o qp.o hooks.o probe.o \
	verbs.o soft_roce.o kernel_users.o)

VERNIER_VERSION ?= unknown
ccflags-y := -I$(src)/include -DVERNIER_VERSION='"$(VERNIER_VERSION)"' \
	-D'pr_fmt(format)=KBUILD_MODNAME ": " format'
