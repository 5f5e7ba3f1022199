# SPDX-License-Identifier: MIT
# A mock libibverbs, which LD_LIBRARY_PATH=build/verbs puts in place of the real one, and the
# programs that test the library's verbs front end and its dlsym().

VERBS_MOCK := build/verbs/libibverbs.so.1
VERBS_LINK := build/obj/tests/selftests/support/verbs_link.o
VERBS_CC = $(CC) -D_GNU_SOURCE -Iuserspace -Itests $(ALL_CFLAGS)

$(VERBS_MOCK): $(wildcard tests/verbs/mock*)
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(VERBS_CC) -fPIC -shared -o $@ $(filter %.c,$^) \
		-Wl,-soname,$(@F),-Bsymbolic,--version-script=tests/verbs/mock.map

build/verbs/scenes: build/obj/tests/verbs/scenes.o $(VERBS_LINK) $(VERBS_MOCK)
	$(call link,$(CC))

build/bench/verbs_post: build/obj/tests/bench/verbs_post.o $(VERBS_LINK) | $(VERBS_MOCK)
	$(call link,$(CC),-libverbs)

host-programs: $(VERBS_MOCK) build/verbs/scenes build/selftests/verbs_traffic
