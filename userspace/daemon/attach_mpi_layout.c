// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_layout.h"

#include <string.h>

/* Open MPI pads its predefined objects to this, as part of its ABI. */
#define OPEN_MPI_OBJECT_BYTES 512
#define MAX_CLASS_DEPTH 8

#define MPICH_WORLD 0x44000000U
#define MPICH_SELF 0x44000001U
#define MPICH_INT 0x4c000405U
#define MPICH_DOUBLE 0x4c00080bU
#define MPICH_KIND_COMMUNICATOR 1
#define MPICH_KIND_DATATYPE 3
#define MPICH_MAX_OBJECT_BYTES 16384
#define MAX_DATA_BYTES (32 << 20)

/* opal_class_t */
struct open_mpi_class {
	uint64_t name;
	uint64_t parent;
	uint64_t methods[5];
	uint64_t size;
};

/* MPIR_Object_alloc_t, as of MPICH 3.4. */
struct mpich_pool {
	uint64_t available;
	uint64_t initialised;
	uint64_t blocks;
	uint32_t counts[3];
	uint32_t kind;
	uint64_t object_bytes;
	uint64_t direct;
};

/* The head of every object of MPICH's, and of a datatype what follows. */
struct mpich_head {
	uint32_t handle;
	uint32_t references;
	uint64_t size;
};

/* A copy of the library's variables. MPICH exports none of those that are needed. */
struct data {
	const char *bytes;
	uint64_t address;
	uint64_t size;
};

uint64_t open_mpi_class_size(int memory, uint64_t address, const char *name)
{
	struct open_mpi_class class = { 0 };
	size_t length = strlen(name) + 1;
	char found[64];

	value_read(memory, class.parent, address);
	for (int depth = 0; depth < MAX_CLASS_DEPTH && length <= sizeof(found); depth++) {
		if (value_read(memory, class, class.parent) ||
		    memory_read(memory, found, length, class.name))
			break;
		if (!memcmp(found, name, length))
			return class.size;
	}
	return 0;
}

static void open_mpi_types_calibrate(struct mpi_layout *layout, const struct mpi_library *library,
				     int memory)
{
	uint64_t types[3][OPEN_MPI_OBJECT_BYTES / sizeof(uint64_t)];

	for (int i = 0; i < 3; i++)
		value_read(memory, types[i],
			   mpi_library_variable(library, memory, LANDMARK_CHAR + i));
	for (size_t word = 1; word < ARRAY_SIZE(types[0]) && !layout->type_size_offset; word++)
		if (types[0][word] == 1 && types[1][word] == 4 && types[2][word] == 8)
			layout->type_size_offset = word * sizeof(uint64_t);
}

/* Takes the two groups for those of the world and of the process alone, and checks that. */
static bool open_mpi_groups_fit(struct mpi_layout *layout, int memory, uint64_t world_address,
				uint64_t self_address)
{
	struct open_mpi_process process;
	struct mpi_group world, self;
	uint64_t own;

	if (!open_mpi_class_size(memory, world_address, "ompi_group_t") ||
	    open_mpi_group_read(memory, self_address, &self) || self.size != 1 ||
	    value_read(memory, own, self.table) ||
	    !open_mpi_class_size(memory, own, "ompi_proc_t") || value_read(memory, process, own))
		return false;
	layout->job = process.job;
	layout->world_rank = open_mpi_group_read(memory, world_address, &world);
	layout->world_size = world.size;
	return world.size > 0 && world.size <= MPI_RANK_LIMIT &&
	       mpi_group_member(memory, layout, &self, 0) == layout->world_rank &&
	       mpi_group_member(memory, layout, &world, 0) == 0 &&
	       mpi_group_member(memory, layout, &world, world.size - 1) == world.size - 1;
}

static void open_mpi_calibrate(struct mpi_layout *layout, const struct mpi_library *library,
			       int memory)
{
	uint64_t world[OPEN_MPI_OBJECT_BYTES / sizeof(uint64_t)], self[ARRAY_SIZE(world)];

	open_mpi_types_calibrate(layout, library, memory);
	layout->world = mpi_library_variable(library, memory, LANDMARK_WORLD);
	layout->self = mpi_library_variable(library, memory, LANDMARK_SELF);
	value_read(memory, world, layout->world);
	value_read(memory, self, layout->self);
	for (size_t word = 1; word + 1 < ARRAY_SIZE(world); word++) {
		struct mpi_layout trial = *layout;

		if (world[word] != world[word + 1] || self[word] != self[word + 1] ||
		    world[word] == self[word] ||
		    !open_mpi_groups_fit(&trial, memory, world[word], self[word]))
			continue;
		*layout = trial;
		layout->groups_offset = word * sizeof(uint64_t);
		return;
	}
}

/* What lies at @offset, if @size bytes do. */
static const void *data_at(const struct data *data, uint64_t offset, uint64_t size)
{
	return offset <= data->size && size <= data->size - offset ? data->bytes + offset : NULL;
}

static struct mpi_pool mpich_pool_find(const struct data *data, uint32_t kind)
{
	const struct mpich_pool *pool;

	for (uint64_t offset = 0; (pool = data_at(data, offset, sizeof(*pool))); offset += 8)
		if (pool->kind == kind && pool->object_bytes >= sizeof(struct mpich_head) &&
		    pool->object_bytes <= MPICH_MAX_OBJECT_BYTES && pool->object_bytes % 8 == 0 &&
		    data_at(data, pool->direct - data->address, pool->object_bytes))
			return (struct mpi_pool){
				pool->direct,
				data->address + offset + offsetof(struct mpich_pool, blocks),
				pool->object_bytes,
			};
	return (struct mpi_pool){ 0 };
}

/* The predefined object @first, in an array that also has @second where its handle says. */
static const void *mpich_builtins_find(const struct data *data, uint64_t object_bytes,
				       uint32_t first, uint32_t second)
{
	uint64_t distance = ((second - first) & 0xff) * object_bytes;
	const char *object;

	for (uint64_t offset = 0;
	     object_bytes && (object = data_at(data, offset, distance + object_bytes)); offset += 8)
		if (*(const uint32_t *)object == first &&
		    *(const uint32_t *)(object + distance) == second)
			return object;
	return NULL;
}

static void mpich_types_calibrate(struct mpi_layout *layout, const struct data *data)
{
	const struct mpich_head *integer, *real;

	layout->types = mpich_pool_find(data, MPICH_KIND_DATATYPE);
	integer = mpich_builtins_find(data, layout->types.object_bytes, MPICH_INT, MPICH_DOUBLE);
	if (!integer)
		return;
	real = (const void *)((const char *)integer +
			      ((MPICH_DOUBLE - MPICH_INT) & 0xff) * layout->types.object_bytes);
	if (integer->size == 4 && real->size == 8)
		layout->type_size_offset = offsetof(struct mpich_head, size);
}

/* A communicator has its size and then its rank, and later with ch4 its rank map. */
static void mpich_communicators_calibrate(struct mpi_layout *layout, const struct data *data)
{
	const int32_t *world, *self;
	size_t words, word = 2;

	layout->communicators = mpich_pool_find(data, MPICH_KIND_COMMUNICATOR);
	words = layout->communicators.object_bytes / sizeof(*world);
	world = mpich_builtins_find(data, words * sizeof(*world), MPICH_WORLD, MPICH_SELF);
	if (!world)
		return;
	self = world + words;
	while (word + 1 < words && (self[word] != 1 || self[word + 1]))
		word++;
	if (word + 1 >= words || world[word] > MPI_RANK_LIMIT || world[word + 1] < 0 ||
	    world[word + 1] >= world[word])
		return;
	layout->world_size = world[word];
	layout->world_rank = world[word + 1];
	layout->rank_offset = (word + 1) * sizeof(*world);
	for (; word + 4 <= words && !layout->groups_offset; word++) {
		const int32_t world_map[] = { MPICH_MAP_DIRECT | 1, 0, layout->world_size };
		const int32_t self_map[] = { MPICH_MAP_OFFSET | 1, 0, 1, layout->world_rank };

		if (!memcmp(&world[word], world_map, sizeof(world_map)) &&
		    !memcmp(&self[word], self_map, sizeof(self_map)))
			layout->groups_offset = word * sizeof(*world);
	}
}

static void mpich_calibrate(struct mpi_layout *layout, const struct mpi_library *library,
			    int memory)
{
	uint64_t address = library->data_address & ~UINT64_C(7);
	char *bytes = library->data_bytes <= MAX_DATA_BYTES ? malloc(library->data_bytes) : NULL;
	const struct data data = { bytes, address, library->data_bytes };

	layout->world = MPICH_WORLD;
	layout->self = MPICH_SELF;
	if (bytes && !memory_read(memory, bytes, data.size, address)) {
		mpich_types_calibrate(layout, &data);
		mpich_communicators_calibrate(layout, &data);
	}
	free(bytes);
}

void mpi_layout_calibrate(struct mpi_layout *layout, const struct mpi_library *library, int memory)
{
	*layout = (struct mpi_layout){ .family = library->family };
	if (library->family == FAMILY_MPICH)
		mpich_calibrate(layout, library, memory);
	else
		open_mpi_calibrate(layout, library, memory);
}
