// SPDX-License-Identifier: MIT
/* Any file is evidence that can be diagnosed, or is refused in printable words. */
#include <string.h>

#include "analysis/evidence_file.h"
#include "core/text.h"
#include "fabric/diagnosis.h"
#include "fabric/shape.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void diagnose(const struct evidence *evidence)
{
	struct diagnosis diagnosis;

	if (diagnosis_build(&diagnosis, evidence, &(struct diagnosis_options){ 0 }))
		abort();
	vector_for_each(suspect, &diagnosis.suspects)
		if (!(suspect->confidence > 0 && suspect->confidence <= 1 + 1e-9) ||
		    !(suspect->loss <= 1) || suspect->bad_paths > suspect->paths)
			abort();
	diagnosis_free(&diagnosis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct fabric fabric;
	FILE *file = fmemopen((void *)data, size, "r");
	struct lines lines = { .file = file, .name = "input" };
	struct evidence evidence;
	struct error error;

	if (!fabric.nodes.count) {
		fabric_init(&fabric);
		if (shape_build("fattree:4", &fabric, &error))
			abort();
	}
	fabric.routing = size % 2 ? ROUTING_ADAPTIVE : ROUTING_TABLES;
	if (!file || evidence_init(&evidence, &fabric))
		abort();
	if (!evidence_read(&evidence, &lines, &error))
		diagnose(&evidence);
	else if (strncmp(error.text, "input:", 6) != 0 || error.text[text_clean_length(error.text)])
		abort();
	evidence_free(&evidence);
	lines_close(&lines);
	fclose(file);
	return 0;
}
