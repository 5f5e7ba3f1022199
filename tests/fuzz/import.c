// SPDX-License-Identifier: MIT
/* Any matrix becomes a dump that reads back with its totals, or is refused in printable words. */
#include "analysis/import.h"

#include "analysis/summary.h"
#include "core/text.h"

/* A line can name a million ranks, which would slow the search and show nothing new. */
#define MAX_SUMMARISED_RANKS 1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void totals_check(const struct dump *dump)
{
	struct arena arena = { 0 };
	Vernier__Snapshot *snapshot;
	struct summary summary;

	if (dump_decode(dump, 0, &arena, &snapshot, NULL))
		abort();
	if (snapshot->n_processes <= MAX_SUMMARISED_RANKS) {
		if (summary_build(&summary, dump, &(struct selection){ 0 }, SUMMARY_TRAFFIC,
				  NULL) ||
		    summary.traffic.layers[VERNIER__LAYER__LAYER_MPI].total.count !=
			    snapshot->header->sources[0]->folded)
			abort();
		summary_free(&summary);
	}
	arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct lines lines = { .file = fmemopen((void *)data, size, "r"), .name = "input" };
	FILE *file = lines.file;
	struct dump *dump = dump_new();
	struct error error;

	if (!import_matrix(dump, &lines, &(struct import_options){ .job = "1" }, &error))
		totals_check(dump);
	else if (strncmp(error.text, "input", 5) != 0 || error.text[text_clean_length(error.text)])
		abort();
	lines_close(&lines);
	fclose(file);
	dump_free(dump);
	return 0;
}
