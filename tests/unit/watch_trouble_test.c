// SPDX-License-Identifier: MIT
/* Daemons that answer, and yet give no evidence or wrong evidence. */
#include <kselftest_harness.h>

#include "analysis/watch.h"
#include "core/builder.h"
#include "daemon/job_paths.h"
#include "unit/support/fabric_rig.h"

#define HOSTS 3

static struct fabric fabric;
static struct watch watch;
static struct arena arena;
static Vernier__Evidence *reports[HOSTS];
static uint64_t now_ns;

static ProtobufCBinaryData addresses(const char *first, const char *second)
{
	uint8_t *bytes = arena_array(&arena, 2, GID_SIZE);

	if (!fabric_gid_parse(first, bytes) ||
	    (second && !fabric_gid_parse(second, bytes + GID_SIZE)))
		abort();
	return (ProtobufCBinaryData){ second ? 2 * GID_SIZE : GID_SIZE, bytes };
}

static Vernier__Evidence *report_of(size_t host, const char *name)
{
	Vernier__Evidence *report = builder_new(&arena, &vernier__evidence__descriptor);
	Vernier__EvidencePort *port;

	report->host = arena_string(&arena, name);
	report->instance = 100 + host;
	report->probe_key = 7;
	report->ports =
		builder_list(&arena, &vernier__evidence_port__descriptor, 1, &report->n_ports);
	port = report->ports[0];
	port->device = "mlx5_0";
	port->number = port->active = 1;
	port->probe_gid = addresses("10.0.0.1", NULL);
	port->lanes = builder_list(&arena, &vernier__lane__descriptor, 1, &port->n_lanes);
	return report;
}

static void rounds(int count)
{
	uint8_t bytes[1024];

	while (count--) {
		now_ns += WATCH_ROUND_NS;
		for (size_t i = 0; i < HOSTS; i++) {
			reports[i]->jobs_time_ns += !!reports[i]->jobs_time_ns;
			watch_take_answer(
				&watch, i,
				(struct wire){ bytes, vernier__evidence__pack(reports[i], bytes) },
				now_ns, now_ns + NS_PER_MS);
		}
	}
}

/* Leaves a and b are joined to each other, and c to both. Each has one address. */
static void begin(void)
{
	static const char *const names[HOSTS] = { "h0", "h1", "h2" }, *const owners[] = { "a:1",
											  "b:1",
											  "c:1" };

	rig_cables(&fabric, "h0:1-a:1 h1:1-b:1 h2:1-c:1 a:2-b:2 a:3-c:2 b:3-c:3");
	now_ns = 1000 * NS_PER_SECOND;
	watch_init(&watch, &fabric, now_ns);
	for (size_t i = 0; i < HOSTS; i++) {
		struct fabric_address address = { { [10] = 0xff, 0xff, 10, 0, 1, i },
						  rig_port(&fabric, owners[i]) };

		vector_push(&fabric.addresses, address);
		watch_add_node(&watch, names[i]);
		reports[i] = report_of(i, names[i]);
		reports[i]->ports[0]->lid = fabric_port(&fabric, rig_port(&fabric, names[i]))->lid;
		reports[i]->jobs_time_ns = 1;
	}
}

/* "" for none, and in brackets what is only a note. */
static const char *trouble(size_t host)
{
	static char text[sizeof(struct error) + 2];
	struct error reason = { "" };
	enum watch_trouble kind =
		watch_trouble(&watch.nodes.items[host], watch_common_key(&watch), &reason);

	sprintf(text, kind == TROUBLE_NOTE ? "(%s)" : "%s", reason.text);
	return text;
}

static bool has_targets(size_t host)
{
	struct wire plan;

	return !watch_plan(&watch, host, 8, &arena, &plan) && plan.size;
}

TEST(a_daemon_with_another_key_is_named_and_not_paired)
{
	begin();
	EXPECT_STREQ("no answer yet", trouble(0));
	reports[0]->probe_key++;
	rounds(1);
	EXPECT_STREQ("its probe key is not the others'", trouble(0));
	EXPECT_STREQ("", trouble(1));
	EXPECT_FALSE(has_targets(0));
	EXPECT_TRUE(has_targets(1));
}

TEST(a_port_that_goes_or_cannot_probe_is_named)
{
	begin();
	reports[2]->host = "stranger";
	rounds(1);
	reports[0]->n_ports = 0;
	reports[1]->ports[0]->n_lanes = 0;
	reports[1]->probe_problem = "no provider";
	rounds(1);
	EXPECT_STREQ("a port that it had has gone", trouble(0));
	EXPECT_STREQ("mlx5_0/1 cannot probe: no provider", trouble(1));
	EXPECT_STREQ("the fabric has none of its ports", trouble(2));
	reports[1]->probe_key = 0;
	rounds(1);
	EXPECT_STREQ("", trouble(1));
}

TEST(stale_jobs_unsent_probes_and_lasting_lapses_are_named_while_they_last)
{
	begin();
	reports[0]->jobs_time_ns = 0;
	rounds(29);
	reports[1]->unsent++;
	reports[2]->lapses++;
	rounds(1);
	EXPECT_STREQ("", trouble(0));
	EXPECT_STREQ("", trouble(2));
	for (int i = 0; i < 6; i++) {
		reports[2]->lapses++;
		rounds(2);
	}
	EXPECT_STREQ("it has not read its jobs for over 30 s", trouble(0));
	EXPECT_STREQ("its adapter would not send some probes", trouble(1));
	EXPECT_STREQ("it keeps leaving probes unanswered", trouble(2));
	reports[0]->jobs_time_ns = 1;
	rounds(20);
	for (size_t i = 0; i < HOSTS; i++)
		EXPECT_STREQ("", trouble(i));
}

/* The cables that the evidence gives to a probe from h0 to h1, which was traced so. */
static size_t cables_traced(const char *first, const char *second)
{
	struct watch_totals totals;
	struct evidence evidence;
	size_t count;

	reports[0]->probed[0]->hops = addresses(first, second);
	reports[0]->probed[0]->sent += 10;
	rounds(4);
	evidence_init(&evidence, &fabric);
	watch_evidence(&watch, now_ns + NS_PER_MS, &evidence, &totals);
	count = evidence.observations.count ? evidence.observations.items[0].there.count : SIZE_MAX;
	evidence_free(&evidence);
	return count;
}

TEST(a_trace_that_left_by_another_port_is_none)
{
	begin();
	reports[0]->probed =
		builder_list(&arena, &vernier__probed_path__descriptor, 1, &reports[0]->n_probed);
	reports[0]->probed[0]->target_instance = reports[1]->instance;
	rounds(4);
	EXPECT_EQ(3, cables_traced("10.0.1.0", "10.0.1.1"));
	EXPECT_EQ(3, cables_traced("10.9.9.9", "10.0.1.1"));
	EXPECT_EQ(0, cables_traced("10.0.1.2", "10.0.1.1"));
}

TEST(a_users_many_paths_crowd_out_no_failure_that_the_kernel_saw)
{
	static uint8_t ids[2][DUMP_STREAM_ID_SIZE] = { { 1 }, { 2 } };
	struct dump *dump = dump_new();
	struct job_paths paths;

	for (size_t kernel = 0; kernel < 2; kernel++) {
		Vernier__Snapshot *job = builder_new(&arena, &vernier__snapshot__descriptor);
		Vernier__Header *header = builder_new(&arena, &vernier__header__descriptor);

		job->header = header;
		header->stream_id = (ProtobufCBinaryData){ DUMP_STREAM_ID_SIZE, ids[kernel] };
		header->job = builder_new(&arena, &vernier__job__descriptor);
		header->job->id = "7";
		header->sources = builder_list(&arena, &vernier__source_report__descriptor, !kernel,
					       &header->n_sources);
		if (!kernel)
			header->sources[0]->source = VERNIER__SOURCE__SOURCE_LIBRARY;
		job->ports = builder_list(&arena, &vernier__port__descriptor, 1, &job->n_ports);
		job->peers = builder_list(&arena, &vernier__peer__descriptor, 1, &job->n_peers);
		job->peers[0]->lid = 1;
		job->faults = builder_list(&arena, &vernier__fault__descriptor, kernel ? 1 : 65536,
					   &job->n_faults);
		for (size_t i = 0; i < job->n_faults; i++) {
			job->faults[i]->kind = VERNIER__FAULT_KIND__FAULT_KIND_QUEUE_PAIR;
			job->faults[i]->port = job->faults[i]->peer = job->faults[i]->time_ns = 1;
			job->faults[i]->udp_source_port = i;
		}
		ASSERT_EQ(0, dump_add(dump, job, NULL));
	}
	ASSERT_EQ(0, job_paths_read(&paths, dump, 1));
	EXPECT_EQ(65537, paths.paths.count + paths.omitted);
	EXPECT_FALSE(paths.paths.items[0].row.by_user);
	job_paths_free(&paths);
	dump_free(dump);
}

TEST_HARNESS_MAIN
