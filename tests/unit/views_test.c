// SPDX-License-Identifier: MIT
/* Whatever numbers a valid dump holds, every view prints it, and the JSON parses. */
#include <json-c/json.h>
#include <kselftest_harness.h>

#include "ctl/view.h"
#include "unit/support/random.h"
#include "unit/support/scene.h"

/* "$" is any number, "#" a small one, and "@" a reference. */
static const char template[] =
	"header { host h# job { id # } "
	"state # start_ns $ end_ns $ timing # size_buckets { scale # } "
	"sources { source # layer # dropped $ drop_counter_id # drop_counter_start $ } "
	"gaps { cause # start_ns $ end_ns $ } checkpoint_interval_ns $ overflow_queue_pairs # } "
	"ports { device d# gids 10.0.0.# lid $ lmc $ } ports { number # } "
	"processes { pid # rank_known # rank # start_ns $ end_ns $ } "
	"processes { rank_known 1 rank $ world w# } "
	"peers { gid 10.0.0.# qp_number # } peers { lid $ qp_number # rank_known # rank # } "
	"patterns { name p } patterns { name q parent 1 } "
	"queue_pairs { process @ port @ peer @ number # "
	"created_ns $ destroyed_ns $ coverage # bytes $ } "
	"queue_pairs { process @ port @ peer @ number # first_seen_ns $ coverage # source # } "
	"faults { kind # time_ns $ cleared_ns $ process @ port @ peer @ qp_number # status $ "
	"vendor_code $ event_known # event $ } counters { port @ process @ name c# increase $ } "
	"timelines { layer # process @ start_ns $ width_ns #s messages $ bytes $ bytes $ } "
	"series { process @ port @ peer @ pattern @ layer # op # direction # "
	"sizes 1x$,1x# gaps 1x$ } "
	"series { process @ port @ peer @ layer 1 op collective per_peer # "
	"sizes 1x$ durations 1x$ }";

/* The same for a stream of the library. */
static const char rank_template[] =
	"header { host h# state # start_ns $ end_ns $ timing # sources { source library layer # } "
	"gaps { cause 6 start_ns $ end_ns $ } gaps { cause # } blind_spots { kind # layer # } "
	"labels { key k# value v# } } "
	"processes { pid # rank_known 1 rank # world w@ world_size # progress_ns $ threads # "
	"call { name c# peer @ communicator @ since_ns $ awaited @ any_source @ collective @ } "
	"other_calls { name MPI_Recv peer @ } } processes { rank_known 1 rank $ world_size $ } "
	"peers { rank_known 1 rank # } peers { rank_known # rank $ other @ } "
	"communicators { members { first # count # stride # } remote_members { first $ count # } } "
	"communicators { name n# members { first $ count # stride $ } } "
	"patterns { name p# } patterns { name p# parent 1 } "
	"pattern_profiles { process @ pattern @ layer # instances $ size_buckets { scale # } "
	"partners 1x$ durations 1x$ sample { duration_ns $ steps { op # peer @ communicator @ } } } "
	"timelines { layer 2 process @ communication_ns $ } "
	"series { process @ peer @ pattern @ layer # op # direction # sizes 1x$ durations 1x$ } "
	"series { process @ peer @ pattern @ communicator @ layer 2 op collective call c# "
	"per_peer @ sizes 1x$ }";

static int scene_add_random(struct dump *dump, uint64_t *seed)
{
	char text[8192], *next = text;

	for (const char *letter = random_below(seed, 2) ? template : rank_template; *letter;
	     letter++) {
		uint64_t extremes[] = { 0, UINT64_MAX - 9,
					random_next(seed) >> random_below(seed, 64) };
		uint64_t number = *letter == '$' ? extremes[random_below(seed, 3)] :
						   random_below(seed, *letter == '#' ? 4 : 3);

		if (strchr("$#@", *letter))
			next += sprintf(next, "%llu", (unsigned long long)number);
		else
			*next++ = *letter;
	}
	*next = '\0';
	return scene_add(dump, text, NULL);
}

/* The caller frees the result. */
static char *views_print(struct summary *summary, bool json)
{
	struct printer printer = { .json = json, .top = 3, .width = 60 };
	size_t size;
	char *text;
	int status;

	printer.stream = open_memstream(&text, &size);
	status = view_jobs(&printer, &summary->catalog.jobs, "");
	view_job(&printer, summary->catalog.jobs.jobs.items, NULL);
	view_labels(&printer, summary);
	view_totals(&printer, summary);
	view_caveats(&printer, summary, "peer");
	view_gaps(&printer, summary);
	view_sources(&printer, summary);
	view_processes(&printer, summary);
	view_counters(&printer, summary);
	view_connections(&printer, summary);
	view_faults(&printer, summary, "");
	view_operations(&printer, summary, "ops", "");
	view_sizes(&printer, summary);
	view_histograms(&printer, summary);
	view_timelines(&printer, summary);
	for (enum grouping by = GROUP_BY_RANK; by <= GROUP_BY_PATTERN; by++)
		status |= view_tallies(&printer, summary, by, "rows", "");
	status |= view_progress(&printer, summary);
	view_worlds(&printer, summary);
	view_collectives(&printer, summary, "collectives", "");
	view_profiles(&printer, summary);
	if (status || view_pairs(&printer, summary, "pairs", "", true) ||
	    printer_finish(&printer, NULL))
		abort();
	fclose(printer.stream);
	return text;
}

TEST(any_valid_dump_can_be_shown)
{
	uint64_t seed = 7;
	int shown = 0;

	for (int round = 0; round < 400; round++) {
		struct dump *dump = dump_new();
		struct summary summary;

		for (int i = 0; i <= round % 8; i++)
			ASSERT_EQ(0, scene_add_random(dump, &seed));
		if (!summary_build(&summary, dump, &(struct selection){ .stalled_ns = round % 3 },
				   SUMMARY_TRAFFIC | SUMMARY_FAULTS | SUMMARY_DETAILS |
					   SUMMARY_PROGRESS,
				   NULL)) {
			char *json = views_print(&summary, true);
			struct json_object *parsed = json_tokener_parse(json);

			ASSERT_NE(NULL, parsed);
			json_object_put(parsed);
			free(json);
			free(views_print(&summary, false));
			shown++;
		}
		summary_free(&summary);
		dump_free(dump);
	}
	/* Some are refused as malformed, which must not leave this test with nothing to do. */
	EXPECT_LT(100, shown);
}

TEST_HARNESS_MAIN
