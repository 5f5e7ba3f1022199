// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_library.h"

#include <errno.h>
#include <string.h>

static const char *const landmark_names[LANDMARK_COUNT] = {
	[LANDMARK_MPICH] = "MPIR_Dup_fn",	   [LANDMARK_WORLD] = "ompi_mpi_comm_world",
	[LANDMARK_SELF] = "ompi_mpi_comm_self",	   [LANDMARK_CHAR] = "ompi_mpi_char",
	[LANDMARK_INT] = "ompi_mpi_int",	   [LANDMARK_DOUBLE] = "ompi_mpi_double",
	[LANDMARK_FINALIZE] = "ompi_mpi_finalize",
};

static bool mapping_suspected(const struct code_mapping *mapping)
{
	return !strncmp(mapping->name, "libmpi", strlen("libmpi"));
}

bool mpi_library_suspected(const struct attach_code *code)
{
	vector_for_each(mapping, &code->mappings)
		if (mapping_suspected(mapping))
			return true;
	return false;
}

/* The first call is MPI_Send, which the language bindings' libraries do not have. */
static int exports_read(struct mpi_library *library, Elf *elf, struct error *error)
{
	const struct code_mapping *code = &library->code;
	const struct elf_export *send = &library->functions[0];
	size_t count;
	const struct mpi_function *functions = mpi_functions(&count);

	for (size_t i = 0; i < count; i++)
		library->functions[i].name = functions[i].symbol;
	for (size_t i = 0; i < LANDMARK_COUNT; i++)
		library->landmarks[i].name = landmark_names[i];
	if (attach_elf_find_exports(elf, library->functions, count))
		return error_no_memory(error);
	if (!send->address)
		return -ENOENT;
	if (attach_elf_find_exports(elf, library->landmarks, LANDMARK_COUNT))
		return error_no_memory(error);
	for (const struct elf_export *export = send; export < send + count; export ++)
		if (export->address && (export->offset <= code->offset ||
					export->offset - code->offset >= code->end - code->start))
			return error_set(error, -EFAULT, "%s: no function begins at %s", code->name,
					 export->name);
	library->bias = code->start + (send->offset - code->offset) - send->address;
	if (attach_elf_data(elf, &library->data_address, &library->data_bytes))
		library->data_address += library->bias;
	return 0;
}

static int library_read(struct mpi_library *library, const struct code_mapping *mapping,
			struct error *error)
{
	Elf *elf = attach_elf_open(mapping->fd, error);
	int status;

	if (!elf)
		return error_prefix(error, -ENOEXEC, "%s", mapping->name);
	*library = (struct mpi_library){ .code = *mapping };
	status = exports_read(library, elf, error);
	elf_end(elf);
	if (status)
		return status;
	if (library->landmarks[LANDMARK_WORLD].address)
		library->family = FAMILY_OPEN_MPI;
	else if (library->landmarks[LANDMARK_MPICH].address)
		library->family = FAMILY_MPICH;
	else
		return error_set(error, -EPROTO, "%s is neither Open MPI nor MPICH", mapping->name);
	return 0;
}

int mpi_library_find(struct mpi_library *library, const struct attach_code *code,
		     struct error *error)
{
	int failure = -ENOENT;

	vector_for_each(mapping, &code->mappings) {
		int status;

		if (!mapping_suspected(mapping))
			continue;
		status = attach_code_open(code, mapping, error) ?:
				 library_read(library, mapping, error);
		if (!status)
			return 0;
		if (status != -ENOENT)
			failure = status;
	}
	return failure;
}

uint64_t mpi_library_variable(const struct mpi_library *library, int memory,
			      enum mpi_landmark landmark)
{
	const struct elf_export *export = &library->landmarks[landmark];
	uint64_t address = export->address ? library->bias + export->address : 0;

	if (export->slot)
		attach_memory_read(memory, &address, sizeof(address), library->bias + export->slot);
	return address;
}

bool mpi_library_is_mapped(const struct mpi_library *library, const struct attach_code *code)
{
	const struct code_mapping *mapping = attach_code_find(code, library->code.start);

	return mapping && mapping->start == library->code.start &&
	       mapping->offset == library->code.offset && mapping_suspected(mapping);
}
