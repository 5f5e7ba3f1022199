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

build/verbs/scenes build/verbs/medley: build/verbs/%: build/obj/tests/verbs/%.o $(VERBS_LINK) \
		$(VERBS_MOCK)
	$(call link,$(CC))

build/bench/verbs_post: build/obj/tests/bench/verbs_post.o $(VERBS_LINK) | $(VERBS_MOCK)
	$(call link,$(CC),-libverbs)

build/verbs/opened_traffic: build/obj/tests/selftests/verbs_traffic.o $(VERBS_LINK) \
		build/obj/tests/verbs/opened.o
	$(call link,$(CC),-ldl)

# With the older kind of symbol table, which the library must read too.
build/verbs/libneighbour.so: tests/verbs/neighbour.c
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(VERBS_CC) -fPIC -shared -Wl,--hash-style=sysv -o $@ $< -ldl

build/verbs/libweak.so: tests/verbs/weak.c
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(VERBS_CC) -fPIC -shared -o $@ $<

build/verbs/lookups-%: tests/verbs/lookups.c
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(VERBS_CC) $(VERBS_SANITIZER.$*) -o $@ $< -ldl

VERBS_SANITIZER.address := -fsanitize=address
VERBS_SANITIZER.thread := -fsanitize=thread
build/verbs/lookups-thread: CC = $(CLANG)

host-programs: $(VERBS_MOCK) build/selftests/verbs_traffic $(addprefix build/verbs/,scenes medley \
	opened_traffic libneighbour.so libweak.so lookups-plain lookups-address lookups-thread)

lab-programs: build/verbs/opened_traffic
