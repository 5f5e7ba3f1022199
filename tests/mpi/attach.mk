# SPDX-License-Identifier: MIT
# The MPI programs that test "vernierctl attach". Two of them run the daemon's code on themselves.

ATTACH_READERS := $(foreach name,reading waiting,$(addprefix build/mpi/,openmpi/attach_$(name) \
	mpich/attach_$(name)))
ATTACH_ARCHIVES := $(call archives,obj,daemon core)

$(ATTACH_READERS): $(ATTACH_ARCHIVES)
$(ATTACH_READERS): private MPI_LIBRARIES = $(ATTACH_ARCHIVES) $(ALL_LDLIBS)

lab-programs: build/mpi/libyield.so \
	$(foreach mpi,openmpi mpich,build/mpi/$(mpi)/attached build/mpi/$(mpi)/attached_fortran)
