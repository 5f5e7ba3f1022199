// SPDX-License-Identifier: MIT
#include "analysis/header.h"

#include <string.h>

#include "analysis/words.h"

#define LIBRARY_NAME "libvernier"

bool header_is_library(const Vernier__Header *header)
{
	for (size_t i = 0; i < header->n_sources; i++)
		if (header->sources[i]->source != VERNIER__SOURCE__SOURCE_LIBRARY)
			return false;
	/* It has no source where it watched no layer, as under an MPI that it did not know. */
	return header->n_sources || !strncmp(header->recorder, LIBRARY_NAME, strlen(LIBRARY_NAME));
}

bool header_is_import(const Vernier__Header *header)
{
	return header->n_sources && header->sources[0]->source == VERNIER__SOURCE__SOURCE_IMPORT;
}

unsigned int header_layers(const Vernier__Header *header)
{
	unsigned int layers = 0;

	for (size_t i = 0; i < header->n_sources; i++)
		layers |= 1U << enum_known(header->sources[i]->layer, LAYER_COUNT);
	return layers & ~1U;
}

bool header_is_blind(const Vernier__Header *header, Vernier__Layer layer)
{
	for (size_t i = 0; i < header->n_blind_spots; i++)
		if (header->blind_spots[i]->layer == layer &&
		    header->blind_spots[i]->kind != VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_LIMIT)
			return true;
	return false;
}

const Vernier__Gap *header_gap(const Vernier__Header *header, Vernier__GapCause cause)
{
	for (size_t i = header->n_gaps; i--;)
		if (header->gaps[i]->cause == cause)
			return header->gaps[i];
	return NULL;
}

bool header_omits(const Vernier__Header *header, const char *dimension)
{
	for (size_t i = 0; i < header->n_omitted_dimensions; i++)
		if (!strcmp(header->omitted_dimensions[i], dimension))
			return true;
	return false;
}

bool process_is_aborting(const Vernier__Process *message)
{
	for (size_t i = 0; i <= message->n_other_calls; i++) {
		const Vernier__CallInProgress *call = process_call(message, i);

		if (call &&
		    (strcasestr(call->name, "_abort") || strcasestr(call->name, "_global_exit")))
			return true;
	}
	return false;
}
