// SPDX-License-Identifier: MIT
/* Whatever two daemons answer, the watcher can plan and diagnose. The input's halves are theirs. */
#include "analysis/watch.h"
#include "fabric/diagnosis.h"
#include "fabric/shape.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct wire answers[] = { { data, size / 2 }, { data + size / 2, size - size / 2 } };
	struct diagnosis diagnosis = { 0 };
	struct arena arena = { 0 };
	struct watch_totals totals;
	static struct fabric fabric;
	struct evidence evidence;
	struct watch watch;
	struct wire plan;

	if (!fabric.nodes.count) {
		fabric_init(&fabric);
		if (shape_build("ring:4", &fabric, NULL))
			abort();
	}
	if (watch_init(&watch, &fabric, 0) || watch_add_node(&watch, "host0") ||
	    watch_add_node(&watch, "host1") || evidence_init(&evidence, &fabric))
		abort();
	for (size_t i = 0; i < 6; i++)
		if (watch_take_answer(&watch, i % 2, answers[i % 2], i * NS_PER_SECOND,
				      i * NS_PER_SECOND) ||
		    watch_plan(&watch, i % 2, 8, &arena, &plan))
			abort();
	if (watch_evidence(&watch, 6 * NS_PER_SECOND, &evidence, &totals) ||
	    diagnosis_build(&diagnosis, &evidence, &(struct diagnosis_options){ 0 }))
		abort();
	diagnosis_free(&diagnosis);
	evidence_free(&evidence);
	watch_free(&watch);
	arena_free(&arena);
	return 0;
}
