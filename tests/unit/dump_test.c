// SPDX-License-Identifier: MIT
/* Sound dumps: the pinned sample, merging, and what decoding checks. */
#include <errno.h>
#include <kselftest_harness.h>
#include <zstd.h>

#include "core/histogram.h"
#include "unit/support/dump_rig.h"
#include "unit/support/random.h"

FIXTURE(dumps)
{
	struct dump *dump, *other;
	struct arena arena;
	byte_vector bytes;
	struct error error;
	Vernier__Snapshot *snapshot;
};

FIXTURE_SETUP(dumps)
{
	*self = (FIXTURE_DATA(dumps)){ .dump = dump_new(), .other = dump_new() };
}

FIXTURE_TEARDOWN(dumps)
{
	dump_free(self->dump);
	dump_free(self->other);
	arena_free(&self->arena);
	vector_free(&self->bytes);
}

static int first_decode(FIXTURE_DATA(dumps) * self, const struct dump *dump)
{
	return dump_decode(dump, 0, &self->arena, &self->snapshot, &self->error);
}

/* Write "dump" and read that into "other". */
static int round_trip(FIXTURE_DATA(dumps) * self)
{
	self->bytes.count = 0;
	rig_encode(&self->bytes, self->dump);
	return rig_read(self->other, self->bytes.items, self->bytes.count, 0, &self->error);
}

/* The sample and its text never change: every later release must read the one as the other. */
TEST_F(dumps, the_sample_of_format_1_reads_as_it_always_has)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ASSERT_EQ(0, dump_read(self->dump, SAMPLE_DUMP, 0, &self->error));
	ASSERT_EQ(1, dump_stream_count(self->dump));
	EXPECT_TRUE(dump_stream_whole(self->dump, 0));
	ASSERT_EQ(0, first_decode(self, self->dump));
	rig_print(out, &self->snapshot->base, 0);
	fclose(out);
	rig_file_read(&self->bytes, "tests/samples/format-1.txt");
	EXPECT_STREQ((char *)self->bytes.items, text);
	free(text);
}

TEST_F(dumps, zstd_alone_inflates_a_dump_to_delimited_records)
{
	uint8_t content[4096];
	struct wire rest = { content }, part;
	uint32_t count = 0;

	rig_file_read(&self->bytes, SAMPLE_DUMP);
	rest.size = ZSTD_decompress(content, sizeof(content), self->bytes.items, self->bytes.count);
	/* This copy is what starts the fuzzer off behind the checksums. */
	self->bytes.count = 0;
	rig_file_read(&self->bytes, "tests/samples/format-1.records");
	ASSERT_EQ(self->bytes.count, rest.size);
	EXPECT_EQ(0, memcmp(self->bytes.items, content, rest.size));
	while (wire_take_delimited(&rest, &part)) {
		Vernier__Record *record = vernier__record__unpack(NULL, part.size, part.data);

		ASSERT_NE(NULL, record);
		EXPECT_EQ(count++, record->part);
		EXPECT_EQ(7, record->sequence);
		vernier__record__free_unpacked(record, NULL);
	}
	EXPECT_EQ(2, count);
	EXPECT_EQ(0, rest.size);
}

TEST_F(dumps, an_empty_dump_is_a_dump)
{
	EXPECT_EQ(0, round_trip(self));
	EXPECT_EQ(0, dump_stream_count(self->other));
}

TEST_F(dumps, the_newest_snapshot_of_a_stream_wins)
{
	rig_add(self->dump, (struct recipe){ .id = 2, .sequence = 5, .series = 3 });
	rig_add(self->dump, (struct recipe){ .id = 2, .sequence = 4, .series = 9 });
	rig_add(self->dump, (struct recipe){ .id = 1, .sequence = 1 });
	rig_add(self->dump, (struct recipe){ .id = 1, .sequence = 2, .series = 1 });
	ASSERT_EQ(0, dump_merge(self->dump, self->dump, &self->error));
	ASSERT_EQ(2, dump_stream_count(self->dump));
	EXPECT_EQ(2, dump_header(self->dump, 0)->sequence);
	ASSERT_EQ(0, dump_merge_stream(self->other, self->dump, 1, &self->error));
	ASSERT_EQ(0, first_decode(self, self->other));
	EXPECT_EQ(3, self->snapshot->n_series);
}

/* Few ids and sequences, so that snapshots often tie; and some of them are cut short. */
static struct dump *dump_invent(uint64_t *seed)
{
	struct dump *dump = dump_new();

	for (uint64_t count = random_below(seed, 5); count; count--) {
		byte_vector bytes = { 0 };

		rig_encode_one(&bytes, (struct recipe){ .id = random_below(seed, 4),
							.sequence = random_below(seed, 2),
							.series = 90 * random_below(seed, 3),
							.seed = random_below(seed, 2),
							.running = random_below(seed, 2) });
		if (random_below(seed, 2))
			bytes.count -= random_below(seed, bytes.count / 2);
		rig_require(!rig_read(dump, bytes.items, bytes.count, DUMP_SALVAGE, NULL));
		vector_free(&bytes);
	}
	return dump;
}

static struct dump *dumps_sum(const struct dump *a, const struct dump *b)
{
	struct dump *sum = dump_new();

	rig_require(!dump_merge(sum, a, NULL) && !dump_merge(sum, b, NULL));
	return sum;
}

TEST(merging_is_associative_commutative_and_idempotent_to_the_byte)
{
	for (uint64_t seed = 1, round = 0; round < 60; round++) {
		struct dump *a = dump_invent(&seed), *b = dump_invent(&seed);
		struct dump *c = dump_invent(&seed), *joined = dump_new();
		struct dump *ab = dumps_sum(a, b), *ba = dumps_sum(b, a), *bc = dumps_sum(b, c);
		struct dump *ab_c = dumps_sum(ab, c), *a_bc = dumps_sum(a, bc);
		struct dump *ab_a = dumps_sum(ab, a);
		struct dump *all[] = { a, b, c, ab, ba, bc, ab_c, a_bc, ab_a, joined };
		byte_vector bytes = { 0 };

		ASSERT_TRUE(rig_same(ab, ba));
		ASSERT_TRUE(rig_same(ab_c, a_bc));
		ASSERT_TRUE(rig_same(ab, ab_a));
		rig_encode(&bytes, c);
		rig_encode(&bytes, a);
		rig_encode(&bytes, b);
		ASSERT_EQ(0, rig_read(joined, bytes.items, bytes.count, 0, NULL));
		ASSERT_TRUE(rig_same(ab_c, joined));
		vector_free(&bytes);
		for (size_t i = 0; i < ARRAY_SIZE(all); i++)
			dump_free(all[i]);
	}
}

TEST_F(dumps, a_whole_older_snapshot_wins_over_a_part_of_a_newer_one)
{
	rig_encode_one(&self->bytes, (struct recipe){ .sequence = 9, .series = 500 });
	ASSERT_EQ(0, rig_read(self->dump, self->bytes.items, self->bytes.count / 2, DUMP_SALVAGE,
			      &self->error));
	ASSERT_EQ(0, round_trip(self));
	EXPECT_FALSE(dump_stream_whole(self->other, 0));
	rig_add(self->other, (struct recipe){ .sequence = 8, .series = 2 });
	ASSERT_EQ(0, round_trip(self));
	EXPECT_TRUE(dump_stream_whole(self->other, 0));
	EXPECT_EQ(8, dump_header(self->other, 0)->sequence);
}

TEST_F(dumps, fields_from_later_releases_survive_a_merge)
{
	ProtobufCMessageUnknownField later = { 900, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, 4,
					       (uint8_t *)"\3new" };
	Vernier__Snapshot *made = rig_snapshot((struct recipe){ .series = 1 }, &self->arena);
	ProtobufCMessage *places[] = { &made->base, &made->header->base, &made->series[0]->base };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		places[i]->n_unknown_fields = 1;
		places[i]->unknown_fields = &later;
	}
	made->series[0]->op = 77;
	ASSERT_EQ(0, dump_add(self->other, made, &self->error));
	ASSERT_EQ(0, dump_merge(self->dump, self->other, &self->error));
	dump_free(self->other);
	self->other = dump_new();
	ASSERT_EQ(0, round_trip(self));
	ASSERT_EQ(0, first_decode(self, self->other));
	places[0] = &self->snapshot->base;
	places[1] = &self->snapshot->header->base;
	places[2] = &self->snapshot->series[0]->base;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		ASSERT_EQ(1, places[i]->n_unknown_fields);
		EXPECT_EQ(900, places[i]->unknown_fields->tag);
		EXPECT_EQ(0, memcmp("\3new", places[i]->unknown_fields->data, 4));
	}
	EXPECT_EQ(77, self->snapshot->series[0]->op);
}

TEST_F(dumps, unequal_edges_are_refused_unless_allowed)
{
	rig_add(self->dump, (struct recipe){ .id = 1, .host = "a", .size_edge = 64 });
	rig_add(self->other, (struct recipe){ .id = 2, .host = "b" });
	EXPECT_EQ(-EINVAL, dump_merge(self->dump, self->other, &self->error));
	EXPECT_EQ(-EINVAL, dump_merge_stream(self->other, self->dump, 0, &self->error));
	EXPECT_EQ(-EINVAL, round_trip(self));
	EXPECT_CONTAINS(self->error.text,
			"input: job 7 on a has other bucket edges (size_edges) than job 7 on b");
	EXPECT_EQ(1, dump_stream_count(self->other));
	dump_allow_unequal_edges(self->other);
	EXPECT_EQ(0, round_trip(self));
	EXPECT_EQ(2, dump_stream_count(self->other));
}

TEST_F(dumps, time_edges_matter_only_between_streams_with_timing)
{
	rig_add(self->other, (struct recipe){ .id = 1 });
	rig_add(self->dump, (struct recipe){ .id = 2, .time_edge = 1000 });
	EXPECT_EQ(0, round_trip(self));
	rig_add(self->dump, (struct recipe){ .id = 3, .time_edge = 2000 });
	EXPECT_EQ(-EINVAL, round_trip(self));
	EXPECT_CONTAINS(self->error.text, "(time_edges) than job 7 on node in input");
}

TEST_F(dumps, a_dump_of_headers_lists_but_cannot_be_written)
{
	ASSERT_EQ(0, dump_read(self->dump, SAMPLE_DUMP, DUMP_HEADERS_ONLY, &self->error));
	EXPECT_STREQ("4714", dump_header(self->dump, 0)->job->id);
	ASSERT_EQ(0, dump_merge(self->other, self->dump, &self->error));
	EXPECT_EQ(-EINVAL, dump_write(self->other, "/dev/null", &self->error));
	EXPECT_CONTAINS(self->error.text, "headers alone");
}

TEST_F(dumps, strings_come_out_as_printable_utf8)
{
	struct recipe recipe = { .series = 1, .job = "a\xff\x1b[2J\xc3\xbc", .alias = "\xc0\x80" };
	Vernier__Snapshot *made = rig_snapshot(recipe, &self->arena);

	made->series[0]->call = "\xed\xa0\x80\n";
	ASSERT_EQ(0, dump_add(self->dump, made, &self->error));
	ASSERT_EQ(0, round_trip(self));
	EXPECT_STREQ("a??[2J\xc3\xbc", dump_header(self->other, 0)->job->id);
	ASSERT_EQ(0, first_decode(self, self->other));
	EXPECT_STREQ("??", self->snapshot->header->job->aliases[0]);
	EXPECT_STREQ("????", self->snapshot->series[0]->call);
}

TEST_F(dumps, a_header_needs_an_id_and_sound_buckets_but_no_job)
{
	Vernier__Snapshot *made = rig_snapshot((struct recipe){ 0 }, &self->arena);

	made->header->job = NULL;
	ASSERT_EQ(0, dump_add(self->dump, made, &self->error));
	EXPECT_STREQ("", dump_header(self->dump, 0)->job->id);
	ASSERT_EQ(0, first_decode(self, self->dump));
	EXPECT_STREQ("", self->snapshot->header->job->id);
	made->header->size_buckets->scale = BUCKETS_MAX_SCALE + 1;
	EXPECT_EQ(-EINVAL, dump_add(self->dump, made, &self->error));
	made->header->stream_id.len = 15;
	EXPECT_EQ(-EINVAL, dump_add(self->dump, made, &self->error));
	EXPECT_CONTAINS(self->error.text, "15 bytes instead of 16");
	made->header = NULL;
	EXPECT_EQ(-EINVAL, dump_add(self->dump, made, &self->error));
}

static const char *breach_of(FIXTURE_DATA(dumps) * self, const Vernier__Snapshot *snapshot)
{
	struct dump *dump = dump_new();
	int status = dump_add(dump, snapshot, NULL) ?: first_decode(self, dump);

	dump_free(dump);
	return status == -EBADMSG && !self->snapshot ? self->error.text : "no breach";
}

/* Set a member of the sample to @value, see it refused with @message, and put it back. */
#define EXPECT_BREACH(member, value, message)                      \
	do {                                                       \
		typeof(sample->member) right = sample->member;     \
		sample->member = value;                            \
		EXPECT_CONTAINS(breach_of(self, sample), message); \
		sample->member = right;                            \
	} while (0)

TEST_F(dumps, decoding_checks_every_reference)
{
	Vernier__Snapshot *sample;

	ASSERT_EQ(0, dump_read(self->dump, SAMPLE_DUMP, 0, &self->error));
	ASSERT_EQ(0, first_decode(self, self->dump));
	sample = self->snapshot;
	EXPECT_BREACH(series[1]->peer, 3,
		      "job 4714 on node01: row 2 of series refers to a missing row of peers");
	EXPECT_BREACH(series[0]->process, 2, "row of processes");
	EXPECT_BREACH(series[0]->pattern, UINT32_MAX, "row of patterns");
	EXPECT_BREACH(series[0]->port, 2, "row of ports");
	EXPECT_BREACH(series[0]->communicator, 2, "row of communicators");
	EXPECT_BREACH(processes[0]->call->peer, 3, "of processes refers");
	EXPECT_BREACH(processes[0]->call->communicator, 2, "of processes refers");
	EXPECT_BREACH(patterns[0]->parent, 2, "row 1 of patterns has a parent");
	EXPECT_BREACH(patterns[1]->parent, 2, "row 2 of patterns has a parent");
	EXPECT_BREACH(queue_pairs[0]->process, 2, "of queue_pairs refers");
	EXPECT_BREACH(queue_pairs[0]->port, 2, "of queue_pairs refers");
	EXPECT_BREACH(queue_pairs[0]->peer, 3, "of queue_pairs refers");
	EXPECT_BREACH(faults[0]->process, 2, "of faults refers");
	EXPECT_BREACH(faults[0]->port, 2, "of faults refers");
	EXPECT_BREACH(faults[0]->peer, 3, "of faults refers");
	EXPECT_BREACH(counters[0]->port, 2, "of counters refers");
	EXPECT_BREACH(counters[0]->process, 2, "of counters refers");
	EXPECT_BREACH(counters[0]->timeline->process, 2, "of counters refers");
	EXPECT_BREACH(timelines[0]->process, 2, "of timelines refers");
	EXPECT_BREACH(pattern_profiles[0]->process, 2, "of pattern_profiles refers");
	EXPECT_BREACH(pattern_profiles[0]->pattern, 3, "of pattern_profiles refers");
	EXPECT_BREACH(pattern_profiles[0]->sample[0]->steps[0]->peer, 3, "row of peers");
	EXPECT_BREACH(pattern_profiles[0]->sample[0]->steps[0]->communicator, 2, "communicators");
}

TEST_F(dumps, decoding_checks_histograms_timelines_and_gids)
{
	uint64_t windows[65] = { 0 };
	Vernier__Snapshot *sample;

	ASSERT_EQ(0, dump_read(self->dump, SAMPLE_DUMP, 0, &self->error));
	ASSERT_EQ(0, first_decode(self, self->dump));
	sample = self->snapshot;
	EXPECT_BREACH(series[0]->sizes->n_sums, 1, "lists differ in length");
	EXPECT_BREACH(series[0]->gaps->n_counts, 0, "lists differ in length");
	EXPECT_BREACH(series[0]->sizes->buckets[1], 7, "do not ascend");
	EXPECT_BREACH(series[0]->sizes->counts[1], 0, "an empty bucket");
	EXPECT_BREACH(series[0]->durations->buckets[1], 4, "past the last");
	/* This series's bucket exists only at its pattern's finer scale. */
	EXPECT_BREACH(series[1]->pattern, 1, "past the last");
	EXPECT_BREACH(pattern_profiles[0]->size_buckets, NULL, "past the last");
	EXPECT_BREACH(pattern_profiles[0]->size_buckets->scale, 5, "impossible scale");
	EXPECT_BREACH(ports[0]->gids[0].len, 15, "of ports has a GID");
	EXPECT_BREACH(peers[0]->gid.len, 1, "of peers has a GID");
	EXPECT_BREACH(queue_pairs[0]->gid.len, 4, "of queue_pairs has a GID");
	EXPECT_BREACH(faults[0]->gid.len, 4, "of faults has a GID");
	sample->timelines[0]->bytes = windows;
	EXPECT_BREACH(timelines[0]->n_bytes, 65, "more than 64 windows");
}

TEST_F(dumps, decoding_keeps_to_its_bound_and_to_the_arenas)
{
	Vernier__Snapshot *made = rig_snapshot((struct recipe){ 0 }, &self->arena);
	Vernier__PatternProfile empty = VERNIER__PATTERN_PROFILE__INIT;
	struct arena small = { .limit_bytes = 4096 };

	/* Two bytes each in the file, and a hundred times that in memory. */
	made->n_pattern_profiles = 100000;
	made->pattern_profiles = arena_array(&self->arena, 100000, sizeof(void *));
	for (size_t i = 0; i < made->n_pattern_profiles; i++)
		made->pattern_profiles[i] = &empty;
	EXPECT_CONTAINS(breach_of(self, made), "decodes to more than its limit");
	rig_add(self->dump, (struct recipe){ .series = 100 });
	EXPECT_EQ(-ENOMEM, dump_decode(self->dump, 0, &small, &self->snapshot, &self->error));
	arena_free(&small);
}

TEST_F(dumps, what_compresses_too_well_is_padded_and_reads_back)
{
	Vernier__Snapshot *made = rig_snapshot((struct recipe){ .series = 1 }, &self->arena);
	size_t size = STREAM_MAX_FIELD_BYTES;
	char *name = arena_array(&self->arena, size + 1, 1);

	made->series[0]->call = memset(name, 'x', size);
	EXPECT_EQ(-EINVAL, dump_add(self->dump, made, &self->error));
	EXPECT_CONTAINS(self->error.text, "limit of 15 MiB");
	name[size - 100] = '\0';
	ASSERT_EQ(0, dump_add(self->dump, made, &self->error));
	ASSERT_EQ(0, round_trip(self));
	EXPECT_LE(size / 101, self->bytes.count);
	ASSERT_EQ(0, first_decode(self, self->other));
	EXPECT_EQ(size - 100, strlen(self->snapshot->series[0]->call));
}

TEST_F(dumps, many_streams_and_many_series_read_back)
{
	rig_add(self->dump, (struct recipe){ .series = 50000 });
	for (uint64_t id = 3000; id; id--)
		rig_add(self->dump, (struct recipe){ .id = id, .sequence = id, .series = 3 });
	ASSERT_EQ(0, round_trip(self));
	ASSERT_EQ(3001, dump_stream_count(self->other));
	for (size_t i = 0; i <= 3000; i++)
		ASSERT_EQ(i, dump_header(self->other, i)->sequence);
	ASSERT_EQ(0, first_decode(self, self->other));
	ASSERT_EQ(50000, self->snapshot->n_series);
	EXPECT_EQ(50000, self->snapshot->series[49999]->peer);
	EXPECT_TRUE(rig_same(self->dump, self->other));
}

TEST_HARNESS_MAIN
