/* SPDX-License-Identifier: MIT */
/*
 * What the targets for a fabric's files share. Any input is refused in printable words, or gives
 * a sound fabric that can be checked, stored and read back. They run from the top of the tree.
 */
#ifndef FUZZ_FABRIC_H
#define FUZZ_FABRIC_H

#include "core/text.h"
#include "fabric/check.h"
#include "fabric/read.h"
#include "unit/support/fabric_equal.h"

/* Above this a check takes too long to be worth it on each input. */
#define MAX_CHECKED_PORTS 2000

typedef int fabric_parser(struct fabric *fabric, struct lines *lines, struct error *error);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds)
{
	if (!holds)
		abort();
}

static inline void fabric_exercise(const struct fabric *fabric)
{
	struct check_report report;

	vector_for_each(node, &fabric->nodes)
		require(*node->name && !node->name[text_clean_length(node->name)]);
	vector_for_each(link, &fabric->links)
		require(fabric_port(fabric, link->ends[0])->peer == link->ends[1] &&
			fabric_port(fabric, link->ends[1])->peer == link->ends[0]);
	if (fabric->ports.count > MAX_CHECKED_PORTS)
		return;
	require(!fabric_check(fabric, &report));
	check_report_free(&report);
}

/* Parse @lead and then @data, on top of the sample @topology if there is one. The lead picks the format. */
static inline int fabric_fuzz(const char *topology, fabric_parser *parse, const char *lead,
			      const uint8_t *data, size_t size)
{
	size_t lead_size = strlen(lead);
	uint8_t *text = malloc(lead_size + size);
	struct lines lines = { .name = "input", .owns_file = true };
	struct fabric fabric;
	struct error error;

	memcpy(mempcpy(text, lead, lead_size), data, size);
	lines.file = fmemopen(text, lead_size + size, "r");
	fabric_init(&fabric);
	require(!topology || !fabric_read_topology(&fabric, topology, &error));
	if (parse(&fabric, &lines, &error)) {
		require(!strncmp(error.text, "input:", 6) &&
			!error.text[text_clean_length(error.text)]);
	} else {
		fabric_exercise(&fabric);
		require(fabric_survives_storing(&fabric));
	}
	fabric_free(&fabric);
	lines_close(&lines);
	free(text);
	return 0;
}

#endif
