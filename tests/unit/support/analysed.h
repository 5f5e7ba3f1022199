/* SPDX-License-Identifier: MIT */
/* A summary of some scenes, and its rows as text that a test can compare. */
#ifndef TESTS_ANALYSED_H
#define TESTS_ANALYSED_H

#include <inttypes.h>

#include "analysis/party.h"
#include "analysis/rows.h"
#include "analysis/summary.h"
#include "unit/support/scene.h"

#define VERBS VERNIER__LAYER__LAYER_VERBS
#define MPI VERNIER__LAYER__LAYER_MPI

/* A stream with one port and one process, which the arguments go on from. */
#define RANK_ON(host, gid, rank)                                               \
	"header { host " #host " } ports { device d number 1 gids " #gid " } " \
	"processes { pid 7 rank_known 1 rank " #rank " } "
#define QUEUE_PAIR(number, peer, more) \
	"queue_pairs { process 1 port 1 number " #number " peer " #peer " coverage full " more " } "
#define SERIES(op, peer, sizes) \
	"series { process 1 port 1 layer verbs op " #op " peer " #peer " sizes " #sizes " } "

struct analysed {
	struct dump *dump;
	struct selection selection;
	struct summary summary;
	char text[1024];
};

static inline void analysed_free(struct analysed *analysed)
{
	summary_free(&analysed->summary);
	dump_free(analysed->dump);
	*analysed = (struct analysed){ 0 };
}

/* Join @pieces, up to a NULL, into snapshots that each begin at a header; summarise all so far. */
static inline struct summary *analysed_add(struct analysed *analysed, const char *const *pieces)
{
	struct error error;
	int status = 0;

	summary_free(&analysed->summary);
	analysed->dump = analysed->dump ?: dump_new();
	while (!status && *pieces) {
		char text[8192] = "";

		do {
			size_t length = strlen(text);

			snprintf(text + length, sizeof(text) - length, "%s ", *pieces++);
		} while (*pieces && strncmp(*pieces, "header", strlen("header")) != 0);
		status = scene_add(analysed->dump, text, &error);
	}
	if (status ||
	    summary_build(&analysed->summary, analysed->dump, &analysed->selection,
			  SUMMARY_TRAFFIC | SUMMARY_FAULTS | SUMMARY_DETAILS | SUMMARY_PROGRESS,
			  &error)) {
		fprintf(stderr, "# %s\n", error.text);
		abort();
	}
	return &analysed->summary;
}

#define analyse(analysed, ...) analysed_add(analysed, (const char *const[]){ __VA_ARGS__, NULL })

/* "SOURCE>DESTINATION:MESSAGES:BYTES ...", the most bytes first. */
static inline const char *analysed_pairs(struct analysed *analysed, Vernier__Layer layer)
{
	const struct catalog *catalog = &analysed->summary.catalog;
	char source[PARTY_TEXT_SIZE], destination[PARTY_TEXT_SIZE];
	pair_rows rows = { 0 };

	analysed->text[0] = '\0';
	if (rows_by_pair(&rows, &analysed->summary.traffic, layer, 0))
		abort();
	vector_for_each(pair, &rows) {
		size_t length = strlen(analysed->text);

		snprintf(analysed->text + length, sizeof(analysed->text) - length,
			 "%s%s>%s:%" PRIu64 ":%" PRIu64, length ? " " : "",
			 party_format(catalog, (*pair)->key.source, source),
			 party_format(catalog, (*pair)->key.destination, destination),
			 (*pair)->sent.count, (*pair)->sent.sum);
	}
	vector_free(&rows);
	return analysed->text;
}

/* For a test that has included kselftest_harness.h. */
#define ANALYSED_FIXTURE(name)            \
	FIXTURE(name)                     \
	{                                 \
		struct analysed it;       \
	};                                \
	FIXTURE_SETUP(name)               \
	{                                 \
	}                                 \
	FIXTURE_TEARDOWN(name)            \
	{                                 \
		analysed_free(&self->it); \
	}

#define EXPECT_PAIRS(layer, expected)                                  \
	do {                                                           \
		const char *_pairs = analysed_pairs(&self->it, layer); \
		EXPECT_STREQ(expected, _pairs);                        \
	} while (0)

#endif
