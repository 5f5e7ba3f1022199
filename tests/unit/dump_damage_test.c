// SPDX-License-Identifier: MIT
/* Dumps that are cut short, corrupt, from the future or made to mislead. */
#include <endian.h>
#include <errno.h>
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "core/checksum.h"
#include "core/frame.h"
#include "unit/support/dump_rig.h"

#define MAX_MARKS 64

/* Offsets in a mark, from Documentation/dump-format.md. */
enum { MAJOR = 16, MINOR = 18, SIZE = 24, FRAME_CHECKSUM = 28, CHECKSUM = 32 };

FIXTURE(damage)
{
	struct dump *original, *dump;
	byte_vector bytes;
	size_t marks[MAX_MARKS];
	size_t mark_count;
	struct error error;
};

FIXTURE_SETUP(damage)
{
	*self = (FIXTURE_DATA(damage)){ .original = dump_new() };
}

FIXTURE_TEARDOWN(damage)
{
	dump_free(self->original);
	dump_free(self->dump);
	vector_free(&self->bytes);
}

static void original_make(FIXTURE_DATA(damage) * self, size_t streams, size_t series)
{
	for (size_t id = 0; id < streams; id++)
		rig_add(self->original, (struct recipe){ .id = id, .series = series });
	rig_encode(&self->bytes, self->original);
	self->mark_count = rig_marks(&self->bytes, self->marks, MAX_MARKS);
}

static int bytes_read(FIXTURE_DATA(damage) * self, unsigned int flags)
{
	dump_free(self->dump);
	self->dump = dump_new();
	return rig_read(self->dump, self->bytes.items, self->bytes.count, flags, &self->error);
}

static bool series_equal(const Vernier__Series *a, const Vernier__Series *b)
{
	uint8_t first[128], second[128];
	size_t size = vernier__series__pack(a, first);

	return size == vernier__series__pack(b, second) && !memcmp(first, second, size);
}

/* How many series were salvaged; -1 if one is wrong, or a loss is passed off as whole. */
static long salvage_count(FIXTURE_DATA(damage) * self)
{
	struct arena arena = { 0 };
	bool right = true;
	long count = 0;

	for (size_t i = 0; i < dump_stream_count(self->dump) && right; i++) {
		size_t id = dump_header(self->dump, i)->stream_id.data[DUMP_STREAM_ID_SIZE - 1];
		Vernier__Snapshot *kept, *all;

		right = !dump_decode(self->dump, i, &arena, &kept, NULL) &&
			!dump_decode(self->original, id, &arena, &all, NULL) &&
			dump_stream_whole(self->dump, i) == (kept->n_series == all->n_series);
		for (size_t j = 0; right && j < kept->n_series; j++, count++)
			right = series_equal(kept->series[j],
					     all->series[kept->series[j]->peer - 1]);
	}
	arena_free(&arena);
	return right ? count : -1;
}

static void word_put(uint8_t *at, uint32_t value)
{
	value = htole32(value);
	memcpy(at, &value, sizeof(value));
}

static void mark_seal(uint8_t *mark)
{
	word_put(mark + CHECKSUM, checksum_crc32(mark, CHECKSUM));
}

TEST(the_checksum_is_the_usual_crc32)
{
	EXPECT_EQ(0xcbf43926, checksum_crc32("123456789", 9));
}

TEST_F(damage, truncation_at_every_byte_is_an_error_and_salvage_is_right)
{
	size_t size;
	long before = 0;

	original_make(self, 3, 16);
	ASSERT_LE(4, self->mark_count);
	size = self->bytes.count;
	for (self->bytes.count = 0; self->bytes.count < size; self->bytes.count++) {
		ASSERT_EQ(-EBADMSG, bytes_read(self, 0));
		EXPECT_CONTAINS(self->error.text, "input: byte ");
		EXPECT_CONTAINS(self->error.text, "truncated");
		ASSERT_EQ(0, dump_stream_count(self->dump));
		ASSERT_EQ(-EBADMSG, bytes_read(self, DUMP_HEADERS_ONLY));
		if (self->bytes.count < FRAME_MARK_BYTES)
			continue;
		ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
		ASSERT_EQ(1, dump_damage_count(self->dump));
		ASSERT_LE(before, salvage_count(self));
		before = salvage_count(self);
	}
	EXPECT_EQ(48, before);
	EXPECT_CONTAINS(dump_damage(self->dump, 0), "truncated within a mark");
}

TEST_F(damage, every_flipped_bit_is_an_error_at_its_frame)
{
	size_t mark = 0;

	original_make(self, 2, 8);
	for (size_t bit = 0; bit < 8 * self->bytes.count; bit++) {
		char place[64];

		mark += mark + 1 < self->mark_count && bit / 8 == self->marks[mark + 1];
		snprintf(place, sizeof(place), "input: byte %zu: ", self->marks[mark]);
		self->bytes.items[bit / 8] ^= 1 << bit % 8;
		ASSERT_EQ(-EBADMSG, bytes_read(self, 0));
		EXPECT_CONTAINS(self->error.text, place);
		EXPECT_CONTAINS(self->error.text, "corrupt");
		if (bit % 11 == 0) {
			ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
			ASSERT_EQ(1, dump_damage_count(self->dump));
			ASSERT_LE(0, salvage_count(self));
		}
		self->bytes.items[bit / 8] ^= 1 << bit % 8;
	}
	EXPECT_EQ(0, bytes_read(self, 0));
}

TEST_F(damage, salvage_finds_the_streams_after_a_corrupt_frame)
{
	original_make(self, 200, 26);
	/* A block of zeros, across a mark. */
	memset(self->bytes.items + self->marks[self->mark_count - 5] - 100, 0, 512);
	ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
	ASSERT_EQ(200, dump_stream_count(self->dump));
	EXPECT_TRUE(dump_stream_whole(self->dump, 0));
	EXPECT_TRUE(dump_stream_whole(self->dump, 199));
	EXPECT_LT(200 * 26 * 8 / 10, salvage_count(self));
	EXPECT_GT(200 * 26, salvage_count(self));
}

TEST_F(damage, salvage_keeps_the_series_after_a_hole_but_not_after_a_lost_table)
{
	original_make(self, 1, 30000);
	self->bytes.items[self->marks[self->mark_count - 4] + 100] ^= 1;
	ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
	EXPECT_FALSE(dump_stream_whole(self->dump, 0));
	EXPECT_LT(25000, salvage_count(self));
	self->bytes.items[self->marks[2] + 100] ^= 1;
	ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
	EXPECT_EQ(0, salvage_count(self));
	EXPECT_EQ(1, dump_damage_count(self->dump));
}

TEST_F(damage, a_missing_frame_is_noticed)
{
	original_make(self, 3, 40);
	memmove(self->bytes.items + self->marks[1], self->bytes.items + self->marks[2],
		self->bytes.count - self->marks[2]);
	self->bytes.count -= self->marks[2] - self->marks[1];
	EXPECT_EQ(-EBADMSG, bytes_read(self, 0));
	EXPECT_CONTAINS(self->error.text, "frame 2 comes where frame 1 should");
}

TEST_F(damage, a_dump_after_a_truncated_one_is_salvaged_whole)
{
	original_make(self, 1, 8);
	for (size_t cut = self->marks[self->mark_count - 1]; cut; cut--) {
		self->bytes.count = cut;
		rig_encode_one(&self->bytes,
			       (struct recipe){ .id = 9, .sequence = 4, .series = 5 });
		ASSERT_EQ(-EBADMSG, bytes_read(self, 0));
		ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
		ASSERT_EQ(4, dump_header(self->dump, dump_stream_count(self->dump) - 1)->sequence);
		ASSERT_TRUE(dump_stream_whole(self->dump, dump_stream_count(self->dump) - 1));
	}
}

TEST_F(damage, bytes_after_the_end_are_an_error)
{
	original_make(self, 1, 1);
	rig_append(&self->bytes, "\n", 1);
	EXPECT_EQ(-EBADMSG, bytes_read(self, 0));
	ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
	EXPECT_EQ(1, salvage_count(self));
}

TEST_F(damage, what_is_no_dump_is_refused_even_for_salvage)
{
	rig_append(&self->bytes, "src,dst,messages,bytes\n", 23);
	EXPECT_EQ(-EBADMSG, bytes_read(self, 0));
	EXPECT_CONTAINS(self->error.text, "input: byte 0: not a Vernier dump");
	EXPECT_EQ(-EBADMSG, bytes_read(self, DUMP_SALVAGE));
	EXPECT_CONTAINS(self->error.text, "input: byte 0: not a Vernier dump");
	EXPECT_EQ(-EBADMSG, dump_read(self->dump, "/dev/zero", DUMP_SALVAGE, &self->error));
}

TEST_F(damage, a_newer_minor_version_is_read_and_a_newer_major_is_refused)
{
	original_make(self, 1, 1);
	self->bytes.items[MINOR] = 3;
	mark_seal(self->bytes.items);
	EXPECT_EQ(0, bytes_read(self, 0));
	self->bytes.items[MAJOR] = 2;
	mark_seal(self->bytes.items);
	EXPECT_EQ(-EPROTONOSUPPORT, bytes_read(self, DUMP_SALVAGE));
	EXPECT_STREQ("input: format version 2 is newer than version 1, which this Vernier reads; "
		     "upgrade it",
		     self->error.text);
}

TEST_F(damage, a_frame_that_inflates_too_far_is_refused_uninflated)
{
	static const uint8_t zeros[1 << 20];
	uint8_t *frame;
	size_t size;

	original_make(self, 1, 40);
	frame = self->bytes.items + FRAME_MARK_BYTES;
	size = ZSTD_compress(frame, self->bytes.count - FRAME_MARK_BYTES, zeros, sizeof(zeros), 3);
	ASSERT_FALSE(ZSTD_isError(size));
	word_put(self->bytes.items + SIZE, size);
	word_put(self->bytes.items + FRAME_CHECKSUM, checksum_crc32(frame, size));
	mark_seal(self->bytes.items);
	EXPECT_EQ(-EBADMSG, bytes_read(self, 0));
	EXPECT_CONTAINS(self->error.text, "does not declare a size within its limit");
	word_put(self->bytes.items + SIZE, UINT32_MAX);
	mark_seal(self->bytes.items);
	EXPECT_EQ(-EBADMSG, bytes_read(self, 0));
	EXPECT_CONTAINS(self->error.text, "a mark is impossible");
}

TEST_F(damage, salvage_gives_up_on_marks_whose_frames_overlap)
{
	uint8_t mark[FRAME_MARK_BYTES];

	original_make(self, 1, 1);
	memcpy(mark, self->bytes.items, sizeof(mark));
	word_put(mark + SIZE, 4 << 20);
	mark_seal(mark);
	while (self->bytes.count < 8 << 20)
		rig_append(&self->bytes, mark, sizeof(mark));
	rig_encode_one(&self->bytes, (struct recipe){ .id = 9 });
	ASSERT_EQ(0, bytes_read(self, DUMP_SALVAGE));
	EXPECT_EQ(1, dump_stream_count(self->dump));
	EXPECT_EQ(1, dump_damage_count(self->dump));
}

#define ID "0123456789abcdef"
#define HEADER "\x0a\x12\x0a\x10" ID
#define PEER "\x22\x02\x18\x01"

struct forged_record {
	char kind;
	uint32_t part;
	const char *body;
	uint64_t sequence;
};

/* Read a dump whose frames are sound and hold one record each, of a stream in two parts. */
static int forgery_read(struct dump *dump, const struct forged_record *forged, struct error *error)
{
	struct frame_writer writer = { .fd = memfd_create("forgery", 0) };
	int status;

	for (; forged->kind; forged++) {
		Vernier__Record record = VERNIER__RECORD__INIT;
		uint8_t content[128];

		record.stream_id = (ProtobufCBinaryData){ 16, (uint8_t *)ID };
		record.sequence = forged->sequence;
		record.part = forged->part;
		record.parts = 2;
		record.body =
			(ProtobufCBinaryData){ strlen(forged->body), (uint8_t *)forged->body };
		content[0] = vernier__record__pack(&record, content + 1);
		frame_write(&writer, forged->kind, (struct wire){ content, content[0] + 1 });
	}
	frame_write(&writer, FRAME_END, (struct wire){ 0 });
	lseek(writer.fd, 0, SEEK_SET);
	status = dump_read_fd(dump, writer.fd, "input", 0, error);
	close(writer.fd);
	frame_writer_free(&writer);
	return status;
}

TEST_F(damage, records_that_break_the_rules_are_refused)
{
	static const struct {
		const char *message;
		struct forged_record records[4];
	} cases[] = {
		{ "out of place", { { 'P', 1, PEER } } },
		{ "out of place", { { 'H', 0, HEADER }, { 'P', 1, PEER, 5 } } },
		{ "out of place", { { 'H', 0, HEADER }, { 'P', 1, PEER }, { 'P', 1, PEER } } },
		{ "impossible id or part", { { 'H', 0, HEADER }, { 'P', 2, PEER } } },
		{ "impossible id or part", { { 'H', 0, HEADER }, { 'H', 1, PEER } } },
		{ "begins twice", { { 'H', 0, HEADER }, { 'H', 0, HEADER } } },
		{ "disagree", { { 'H', 0, HEADER, 5 } } },
		{ "not its header alone", { { 'H', 0, HEADER PEER } } },
		{ "not its header alone", { { 'H', 0, PEER } } },
		{ "a Header is malformed", { { 'H', 0, "\x0a\x01\x0a" } } },
		{ "a second header", { { 'H', 0, HEADER }, { 'P', 1, HEADER } } },
		{ "ends within a field", { { 'H', 0, HEADER }, { 'P', 1, "\x22\x7f" } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EBADMSG, forgery_read(self->original, cases[i].records, &self->error));
		EXPECT_CONTAINS(self->error.text, cases[i].message);
	}
	EXPECT_EQ(0, dump_stream_count(self->original));
}

TEST_F(damage, a_frame_of_a_later_kind_is_passed_over)
{
	static const struct forged_record records[4] = {
		{ 'H', 0, HEADER },
		{ 'X', 7, "anything" },
		{ 'P', 1, PEER },
	};

	ASSERT_EQ(0, forgery_read(self->original, records, &self->error));
	EXPECT_TRUE(dump_stream_whole(self->original, 0));
}

TEST_HARNESS_MAIN
