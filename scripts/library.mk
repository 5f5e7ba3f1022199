# SPDX-License-Identifier: MIT
# libvernier.so, which needs only libc, and libvernier-files.so, which it loads to read and write.

LIBRARIES := build/lib/libvernier.so build/lib/libvernier-files.so
# The wrappers' cost depends on inlining and tail calls, so they are optimised whatever CFLAGS says.
PIC_CFLAGS := -O2 -fPIC -fvisibility=hidden -fno-plt -ffunction-sections -fdata-sections

$(eval $(call flavour,pic,$$(CC),$(PIC_CFLAGS)))
build/pic/userspace/preload/%.o: EXTRA_CFLAGS := -fno-stack-protector -ftls-model=initial-exec

# $(call link_library,PART,LIBRARIES)
define link_library
$(say) LD $@
$(Q)mkdir -p $(@D)
$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o %.a,$^) -Wl,-soname,$(@F) \
	-Wl,--version-script=userspace/$(1)/exports.map,--gc-sections,--as-needed,-z,now,-z,nodelete $(2)
endef

build/lib/libvernier.so: $(call objects,pic,preload) $(call archives,pic,segment identity core) \
		userspace/preload/exports.map
	$(call link_library,preload,-ldl -static-libgcc)

build/lib/libvernier-files.so: $(call objects,pic,files) $(call archives,pic,segment core) \
		userspace/files/exports.map
	$(call link_library,files,$(ALL_LDLIBS))

.PHONY: library

all: $(LIBRARIES)

library: $(LIBRARIES) build/bin/vernierctl ## Build only the libraries and vernierctl
