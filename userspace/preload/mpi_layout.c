// SPDX-License-Identifier: MIT
/* The block and stride of a derived datatype: those of its innermost part that has gaps. */
#include <stdlib.h>

#include "core/util.h"
#include "preload/mpi_datatype.h"

#define MAX_DEPTH 16

/* What a datatype was made from. */
struct recipe {
	enum abi_combiner combiner;
	int64_t integer_count;
	int64_t address_count;
	int64_t large_count;
	int64_t part_count;
	/* The three kinds of number, one after the other: that is the constructor's order. */
	int64_t *numbers;
	void *parts;
};

struct element {
	int64_t bytes;
	int64_t extent;
	int64_t span; /* the true extent */
	struct mpi_layout layout;
};

/* Stretches of memory, of which those that touch count as one. */
struct pieces {
	uint64_t count;
	uint64_t bytes;
	uint64_t distance; /* between the starts of neighbours, summed */
	int64_t start; /* of the last */
	int64_t end;
};

static struct element element_describe(mpi_handle datatype, int depth);

/* The older call refuses a datatype that was made with large counts. */
static bool recipe_open(struct recipe *recipe, mpi_handle datatype)
{
	int integers, addresses, parts, combiner;

	*recipe = (struct recipe){ 0 };
	if (mpi_library.Type_get_envelope_c) {
		if (mpi_library.Type_get_envelope_c(datatype, &recipe->integer_count,
						    &recipe->address_count, &recipe->large_count,
						    &recipe->part_count, &combiner))
			return false;
	} else {
		if (mpi_library.Type_get_envelope(datatype, &integers, &addresses, &parts,
						  &combiner))
			return false;
		recipe->integer_count = integers;
		recipe->address_count = addresses;
		recipe->part_count = parts;
	}
	recipe->combiner = combiner - mpi_library.abi->first_combiner;
	return true;
}

static bool recipe_is_basic(const struct recipe *recipe)
{
	return recipe->combiner == ABI_NAMED ||
	       (recipe->combiner >= ABI_F90_REAL && recipe->combiner <= ABI_F90_INTEGER);
}

bool mpi_layout_is_basic(mpi_handle datatype)
{
	struct recipe recipe;

	return recipe_open(&recipe, datatype) && recipe_is_basic(&recipe);
}

static bool recipe_ask(struct recipe *recipe, mpi_handle datatype, int *integers)
{
	int64_t *addresses = recipe->numbers + recipe->integer_count;

	if (!mpi_library.Type_get_envelope_c)
		return !mpi_library.Type_get_contents(datatype, (int)recipe->integer_count,
						      (int)recipe->address_count,
						      (int)recipe->part_count, integers, addresses,
						      recipe->parts);
	return !mpi_library.Type_get_contents_c(datatype, recipe->integer_count,
						recipe->address_count, recipe->large_count,
						recipe->part_count, integers, addresses,
						addresses + recipe->address_count, recipe->parts);
}

static bool recipe_read(struct recipe *recipe, mpi_handle datatype)
{
	size_t count = recipe->integer_count + recipe->address_count + recipe->large_count;
	int *integers = calloc(recipe->integer_count + 1, sizeof(*integers));
	bool read;

	recipe->numbers = calloc(count + 1, sizeof(*recipe->numbers));
	recipe->parts = calloc(recipe->part_count + 1, sizeof(mpi_handle));
	read = integers && recipe->numbers && recipe->parts &&
	       recipe_ask(recipe, datatype, integers);
	for (int64_t i = 0; read && i < recipe->integer_count; i++)
		recipe->numbers[i] = integers[i];
	free(integers);
	if (!read)
		recipe->part_count = 0;
	return recipe->part_count;
}

static mpi_handle recipe_part(const struct recipe *recipe, int64_t index)
{
	return abi_handle_at(mpi_library.abi, (mpi_word)recipe->parts, index);
}

static void recipe_close(struct recipe *recipe)
{
	for (int64_t i = 0; i < recipe->part_count; i++)
		if (!mpi_layout_is_basic(recipe_part(recipe, i)))
			mpi_library.Type_free((mpi_word)recipe->parts +
					      i * mpi_library.abi->handle_bytes);
	free(recipe->numbers);
	free(recipe->parts);
}

/* Of @count blocks that begin @stride apart. */
static struct mpi_layout layout_regular(int64_t count, int64_t block, int64_t stride)
{
	if (count < 2 || !block || block == stride)
		return (struct mpi_layout){ 0 };
	return (struct mpi_layout){ block, llabs(stride) };
}

/* Of @count elements in a row. */
static struct mpi_layout layout_row(const struct element *element, int64_t count)
{
	if (count && element->layout.block_bytes)
		return element->layout;
	return layout_regular(count, element->bytes, element->extent);
}

static struct mpi_layout layout_vector(const struct recipe *recipe, const struct element *part)
{
	int64_t count = recipe->numbers[0], length = recipe->numbers[1];
	int64_t stride = recipe->numbers[2] * (recipe->combiner == ABI_VECTOR ? part->extent : 1);
	struct mpi_layout inner = layout_row(part, length);

	return inner.block_bytes ? inner : layout_regular(count, length * part->bytes, stride);
}

static struct mpi_layout layout_subarray(const struct recipe *recipe, const struct element *part)
{
	int64_t rank = recipe->numbers[0], block = part->bytes, stride = part->extent;
	const int64_t *sizes = recipe->numbers + (recipe->large_count ? 2 : 1);
	bool c_order = recipe->numbers[recipe->integer_count - 1] == mpi_library.abi->order_c;
	struct mpi_layout layout = part->layout;

	for (int64_t i = 0; i < rank && !layout.block_bytes; i++) {
		int64_t dimension = c_order ? rank - 1 - i : i, taken = sizes[rank + dimension];

		layout = layout_regular(taken, block, stride);
		block *= taken;
		stride *= sizes[dimension];
	}
	return layout;
}

static void pieces_add(struct pieces *pieces, int64_t start, int64_t bytes)
{
	if (!bytes)
		return;
	if (!pieces->count || start != pieces->end) {
		pieces->distance += pieces->count ? llabs(start - pieces->start) : 0;
		pieces->start = start;
		pieces->count++;
	}
	pieces->bytes += bytes;
	pieces->end = start + bytes;
}

/* A count, then one length or one for each block, then their displacements. */
static struct mpi_layout layout_listed(const struct recipe *recipe, struct element part, int depth)
{
	enum abi_combiner combiner = recipe->combiner;
	bool one_length = combiner == ABI_INDEXED_BLOCK || combiner == ABI_HINDEXED_BLOCK;
	bool in_elements = combiner == ABI_INDEXED || combiner == ABI_INDEXED_BLOCK;
	int64_t count = recipe->numbers[0];
	const int64_t *lengths = recipe->numbers + 1, *places = lengths + (one_length ? 1 : count);
	struct pieces pieces = { 0 };

	for (int64_t i = 0; i < count; i++) {
		int64_t length = lengths[one_length ? 0 : i];
		struct mpi_layout inner;

		if (combiner == ABI_STRUCT && i)
			part = element_describe(recipe_part(recipe, i), depth + 1);
		inner = layout_row(&part, length);
		if (inner.block_bytes)
			return inner;
		pieces_add(&pieces, places[i] * (in_elements ? part.extent : 1),
			   length * part.bytes);
	}
	if (pieces.count < 2)
		return (struct mpi_layout){ 0 };
	return (struct mpi_layout){ pieces.bytes / pieces.count,
				    pieces.distance / (pieces.count - 1) };
}

static struct mpi_layout recipe_layout(const struct recipe *recipe, int depth)
{
	struct element part = element_describe(recipe_part(recipe, 0), depth + 1);

	switch (recipe->combiner) {
	case ABI_DUP:
	case ABI_RESIZED:
		return part.layout;
	case ABI_CONTIGUOUS:
		return layout_row(&part, recipe->numbers[0]);
	case ABI_VECTOR:
	case ABI_HVECTOR:
		return layout_vector(recipe, &part);
	case ABI_SUBARRAY:
		return layout_subarray(recipe, &part);
	case ABI_INDEXED:
	case ABI_HINDEXED:
	case ABI_INDEXED_BLOCK:
	case ABI_HINDEXED_BLOCK:
	case ABI_STRUCT:
		return layout_listed(recipe, part, depth);
	default:
		return (struct mpi_layout){ 0 };
	}
}

static struct element element_describe(mpi_handle datatype, int depth)
{
	struct element element = { 0 };
	struct recipe recipe;
	int64_t lower_bound;

	if (mpi_library.Type_size_x(datatype, &element.bytes) ||
	    mpi_library.Type_get_extent_x(datatype, &lower_bound, &element.extent) ||
	    mpi_library.Type_get_true_extent_x(datatype, &lower_bound, &element.span))
		return (struct element){ 0 };
	if (element.span == element.bytes || depth > MAX_DEPTH || !recipe_open(&recipe, datatype) ||
	    recipe_is_basic(&recipe))
		return element;
	if (recipe_read(&recipe, datatype))
		element.layout = recipe_layout(&recipe, depth);
	recipe_close(&recipe);
	return element;
}

void mpi_layout_decode(mpi_handle datatype, struct mpi_layout layouts[2])
{
	struct element element = element_describe(datatype, 0);

	layouts[0] = element.layout;
	layouts[1] = element.span == element.bytes ? layout_row(&element, 2) : element.layout;
}
