// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "core/spool.h"
#include "unit/support/dump_rig.h"

#define SPOOL "var/spool"
#define STREAM(digit) ".0000000000000000000000000000000" #digit
#define CHECKPOINT ".checkpoint.vernier"
#define ALICE 61001
#define BOB 61002
#define CAROL 61003

#define store(...) recipe_store(self, (struct recipe){ __VA_ARGS__ })
#define found(...) query_run(self, &(struct spool_query){ __VA_ARGS__ })

FIXTURE(spool)
{
	struct dump *dump;
	unsigned int flags;
	struct error error;
};

FIXTURE_SETUP(spool)
{
	*self = (FIXTURE_DATA(spool)){ 0 };
	rig_enter();
}

FIXTURE_TEARDOWN(spool)
{
	dump_free(self->dump);
	rig_require(!seteuid(getuid()));
	rig_leave();
}

static int recipe_store(FIXTURE_DATA(spool) * self, struct recipe recipe)
{
	struct dump *dump = dump_new();
	int status;

	rig_add(dump, recipe);
	status = spool_store(SPOOL, dump, &self->error);
	dump_free(dump);
	return status;
}

/* The streams found, as the digits of one number: 13 for streams 1 and 3. Or the failure. */
static int query_run(FIXTURE_DATA(spool) * self, const struct spool_query *query)
{
	int digits;

	dump_free(self->dump);
	self->dump = dump_new();
	digits = spool_read(SPOOL, query, self->flags, self->dump, &self->error);
	for (size_t i = 0; digits >= 0 && i < dump_stream_count(self->dump); i++)
		digits = 10 * digits + dump_header(self->dump, i)->stream_id.data[15];
	return digits;
}

static int mode_of(const char *path)
{
	struct stat about;

	return stat(path, &about) ? -errno : (int)(about.st_mode & 07777);
}

static bool become(uid_t uid)
{
	return !seteuid(0) && !seteuid(uid);
}

static void file_overwrite(const char *path, struct recipe recipe)
{
	byte_vector bytes = { 0 };

	rig_encode_one(&bytes, recipe);
	rig_file_write(path, bytes.items, bytes.count);
	vector_free(&bytes);
}

TEST_F(spool, a_final_dump_replaces_its_checkpoint)
{
	umask(077);
	ASSERT_EQ(0, store(.id = 1, .sequence = 1, .running = true));
	ASSERT_EQ(0, store(.id = 1, .sequence = 2, .running = true));
	EXPECT_STREQ("node" STREAM(1) CHECKPOINT, rig_list(SPOOL "/7"));
	ASSERT_EQ(0, store(.id = 1, .sequence = 3));
	EXPECT_STREQ("node" STREAM(1) ".vernier", rig_list(SPOOL "/7"));
	ASSERT_EQ(1, found());
	EXPECT_EQ(3, dump_header(self->dump, 0)->sequence);
	EXPECT_EQ(0755, mode_of("var"));
	EXPECT_EQ(0711, mode_of(SPOOL));
	EXPECT_EQ(0711, mode_of(SPOOL "/7"));
	EXPECT_EQ(0600, mode_of(SPOOL "/7/node" STREAM(1) ".vernier"));
	rig_add(self->dump, (struct recipe){ .id = 2 });
	EXPECT_EQ(-EINVAL, spool_store(SPOOL, self->dump, &self->error));
}

TEST_F(spool, a_missing_spool_is_an_error_and_an_empty_one_is_not)
{
	EXPECT_EQ(-ENOENT, found());
	EXPECT_CONTAINS(self->error.text, SPOOL ": cannot open the spool");
	EXPECT_EQ(0, spool_recover(SPOOL "/", "node", 1, &self->error));
	EXPECT_EQ(0711, mode_of(SPOOL));
	EXPECT_EQ(0, found(.job = "7"));
}

TEST_F(spool, no_name_leads_outside_or_out_of_sight)
{
	const char *ids[] = { "..", "../../x", "", ".users", "7[3].pbs", "kernel:nvme_rdma" };
	char longest[400] = "";

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		ASSERT_EQ(0, store(.id = i + 1, .job = ids[i], .host = "../h"));
	EXPECT_STREQ("% %2E. %2E.%2F..%2Fx %2Eusers 7%5B3%5D.pbs kernel:nvme_rdma",
		     rig_list(SPOOL));
	memset(longest, '/', sizeof(longest) - 1);
	ASSERT_EQ(0, store(.id = 7, .job = longest, .host = longest, .running = true));
	EXPECT_EQ(1, spool_recover(SPOOL, longest, 1, &self->error));
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		EXPECT_EQ(i + 1, found(.job = ids[i]));
	EXPECT_EQ(7, found(.job = longest));
	EXPECT_EQ(1234567, found());
	EXPECT_STREQ("spool", rig_list("var"));
}

TEST_F(spool, a_query_goes_by_id_alias_step_and_user)
{
	ASSERT_EQ(0, store(.id = 1, .job = "4711", .host = "a"));
	ASSERT_EQ(0, store(.id = 2, .job = "4711", .host = "b"));
	ASSERT_EQ(0, store(.id = 3, .job = "4714", .alias = "4711_3", .uid = 5));
	ASSERT_EQ(0, store(.id = 4, .job = "4711.pbs1", .size_edge = 64));
	EXPECT_EQ(1234, found());
	EXPECT_EQ(12, found(.job = "4711"));
	EXPECT_EQ(12, found(.job = "4711.0"));
	EXPECT_EQ(12, found(.job = "4711.batch"));
	EXPECT_EQ(3, found(.job = "4711_3"));
	EXPECT_EQ(3, found(.job = "4711_3.12"));
	EXPECT_EQ(4, found(.job = "4711.pbs1"));
	EXPECT_EQ(0, found(.job = "471"));
	EXPECT_EQ(0, found(.job = "47110"));
	EXPECT_EQ(0, found(.job = "4711."));
	EXPECT_EQ(3, found(.own_only = true, .uid = 5));
	EXPECT_EQ(0, found(.job = "4711", .own_only = true, .uid = 5));
}

TEST_F(spool, a_query_goes_by_time)
{
	ASSERT_EQ(0, store(.id = 1, .start_ns = 10, .end_ns = 20));
	ASSERT_EQ(0, store(.id = 2, .start_ns = 30, .end_ns = 40));
	ASSERT_EQ(0, store(.id = 3, .start_ns = 35, .end_ns = 36, .running = true));
	EXPECT_EQ(123, found(.since_ns = 20));
	EXPECT_EQ(23, found(.since_ns = 21));
	EXPECT_EQ(3, found(.since_ns = 41));
	EXPECT_EQ(12, found(.until_ns = 30));
	EXPECT_EQ(0, found(.since_ns = 21, .until_ns = 29));
}

TEST_F(spool, a_query_for_a_job_leaves_the_files_of_other_jobs_alone)
{
	ASSERT_EQ(0, store(.id = 1, .job = "1"));
	ASSERT_EQ(0, store(.id = 2, .job = "2"));
	file_overwrite(SPOOL "/2/copy.vernier", (struct recipe){ .id = 3, .job = "1" });
	ASSERT_EQ(0, truncate(SPOOL "/2/node" STREAM(2) ".vernier", 50));
	EXPECT_EQ(13, found(.job = "1"));
	EXPECT_EQ(13, found(.job = "1.0"));
	EXPECT_EQ(-EBADMSG, found());
	self->flags = DUMP_SALVAGE | DUMP_HEADERS_ONLY;
	ASSERT_EQ(0, rename(SPOOL "/1", SPOOL "/renamed"));
	EXPECT_EQ(13, found(.job = "1"));
	EXPECT_EQ(1, dump_damage_count(self->dump));
	EXPECT_EQ(0, found(.job = "2"));
	EXPECT_EQ(1, dump_damage_count(self->dump));
}

TEST_F(spool, planted_links_and_pipes_are_not_followed)
{
	ASSERT_EQ(0, store(.id = 1));
	ASSERT_EQ(0, mkdir("outside", 0700) || symlink("../../outside", SPOOL "/8"));
	file_overwrite("outside/file.vernier", (struct recipe){ .id = 2, .running = true });
	ASSERT_EQ(0,
		  symlink("../../../outside/file.vernier", SPOOL "/7/node" STREAM(2) CHECKPOINT));
	ASSERT_EQ(0, mkfifo(SPOOL "/7/node" STREAM(3) CHECKPOINT, 0600));
	EXPECT_EQ(1, found());
	EXPECT_EQ(0, found(.job = "8"));
	EXPECT_EQ(0, spool_recover(SPOOL, "node", 1, &self->error));
	EXPECT_EQ(-ENOTDIR, store(.id = 4, .job = "8"));
	EXPECT_CONTAINS(self->error.text, SPOOL "/8: a link or a file");
	ASSERT_EQ(0, store(.id = 2, .sequence = 9, .running = true));
	EXPECT_STREQ("file.vernier", rig_list("outside"));
	ASSERT_EQ(0, dump_read(self->dump, "outside", 0, &self->error));
	EXPECT_EQ(0, dump_header(self->dump, 0)->sequence);
}

TEST_F(spool, users_read_their_own_dumps_and_list_no_others)
{
	if (!become(ALICE) || !become(0))
		SKIP(return, "needs root, to be several users");
	ASSERT_EQ(0, store(.id = 1, .uid = ALICE));
	ASSERT_EQ(0, store(.id = 2, .uid = BOB));
	ASSERT_EQ(0, store(.id = 3, .uid = ALICE, .job = "8", .running = true));
	ASSERT_EQ(0, store(.id = 4, .uid = ALICE, .job = "9"));
	ASSERT_EQ(1, spool_recover(SPOOL, "node", 1, &self->error));
	EXPECT_EQ(1234, found());
	ASSERT_EQ(0, unlink(SPOOL "/9/node" STREAM(4) ".vernier"));
	ASSERT_TRUE(become(ALICE));
	EXPECT_EQ(13, found());
	EXPECT_EQ(1, found(.job = "7"));
	EXPECT_EQ(NULL, strstr(rig_list(SPOOL "/.users/61001"), CHECKPOINT));
	EXPECT_STREQ("(cannot list)", rig_list(SPOOL));
	EXPECT_STREQ("(cannot list)", rig_list(SPOOL "/7"));
	EXPECT_STREQ("(cannot list)", rig_list(SPOOL "/.users"));
	EXPECT_STREQ("(cannot list)", rig_list(SPOOL "/.users/61002"));
	EXPECT_EQ(-EACCES, dump_read(self->dump, SPOOL "/7/node" STREAM(2) ".vernier", 0, NULL));
	ASSERT_TRUE(become(CAROL));
	EXPECT_EQ(0, found());
	ASSERT_TRUE(become(0) && !chmod(SPOOL, 0700) && become(ALICE));
	EXPECT_EQ(-EACCES, found());
}

TEST_F(spool, a_user_cannot_pass_a_file_or_a_directory_off_as_anothers)
{
	if (!become(ALICE) || !become(0))
		SKIP(return, "needs root, to be several users");
	ASSERT_EQ(0, store(.id = 1, .uid = ALICE, .running = true));
	ASSERT_EQ(0, chmod(SPOOL, 01777));
	ASSERT_TRUE(become(ALICE));
	file_overwrite(SPOOL "/7/node" STREAM(1) CHECKPOINT,
		       (struct recipe){ .id = 1, .uid = BOB, .running = true });
	ASSERT_EQ(0, mkdir(SPOOL "/8", 0777));
	ASSERT_TRUE(become(0));
	EXPECT_EQ(-EBADMSG, found());
	EXPECT_CONTAINS(self->error.text, "belongs to user 61001 but holds another's job");
	self->flags = DUMP_SALVAGE;
	EXPECT_EQ(0, found());
	EXPECT_EQ(1, dump_damage_count(self->dump));
	EXPECT_EQ(-EBADMSG, spool_recover(SPOOL, "node", 1, &self->error));
	EXPECT_EQ(-EPERM, store(.id = 2, .uid = BOB, .job = "8"));
	EXPECT_STREQ("", rig_list(SPOOL "/8"));
}

TEST_F(spool, a_full_disk_loses_no_earlier_dump)
{
	ASSERT_EQ(0, spool_recover(SPOOL, "node", 1, &self->error));
	if (unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, NULL) ||
	    mount("tmpfs", SPOOL, "tmpfs", 0, "size=16k"))
		SKIP(return, "cannot mount a small file system: %s", strerror(errno));
	EXPECT_EQ(0, store(.id = 1, .sequence = 1, .running = true));
	EXPECT_EQ(-ENOSPC, store(.id = 1, .sequence = 2, .series = 20000, .running = true));
	EXPECT_EQ(-ENOSPC, store(.id = 1, .sequence = 3, .series = 20000));
	EXPECT_CONTAINS(self->error.text, ".vernier: cannot write: No space left on device");
	EXPECT_STREQ("node" STREAM(1) CHECKPOINT, rig_list(SPOOL "/7"));
	ASSERT_EQ(1, found());
	EXPECT_EQ(1, dump_header(self->dump, 0)->sequence);
	EXPECT_EQ(0, umount(SPOOL));
}

TEST_F(spool, recovery_closes_a_checkpoint_and_says_what_is_lost)
{
	const Vernier__Header *header;
	Vernier__Snapshot *snapshot;
	struct arena arena = { 0 };

	ASSERT_EQ(0, store(.id = 1, .sequence = 4, .series = 50, .end_ns = 100, .running = true));
	EXPECT_EQ(1, spool_recover(SPOOL, "node", 250, &self->error));
	EXPECT_EQ(0, spool_recover(SPOOL, "node", 300, &self->error));
	EXPECT_STREQ("node" STREAM(1) ".vernier", rig_list(SPOOL "/7"));
	ASSERT_EQ(1, found());
	ASSERT_EQ(0, dump_decode(self->dump, 0, &arena, &snapshot, &self->error));
	header = snapshot->header;
	EXPECT_EQ(50, snapshot->n_series);
	EXPECT_EQ(5, header->sequence);
	EXPECT_EQ(100, header->end_ns);
	EXPECT_EQ(VERNIER__STREAM_STATE__STREAM_STATE_INTERRUPTED, header->state);
	ASSERT_EQ(1, header->n_gaps);
	EXPECT_EQ(VERNIER__GAP_CAUSE__GAP_CAUSE_RECORDER_DIED, header->gaps[0]->cause);
	EXPECT_EQ(100, header->gaps[0]->start_ns);
	EXPECT_EQ(250, header->gaps[0]->end_ns);
	arena_free(&arena);
}

TEST_F(spool, recovery_keeps_a_final_dump_whose_checkpoint_was_left)
{
	ASSERT_EQ(0, store(.id = 1, .sequence = 5));
	ASSERT_EQ(0, store(.id = 1, .sequence = 4, .running = true));
	EXPECT_EQ(0, spool_recover(SPOOL, "node", 1, &self->error));
	EXPECT_STREQ("node" STREAM(1) ".vernier", rig_list(SPOOL "/7"));
	ASSERT_EQ(1, found());
	EXPECT_EQ(VERNIER__STREAM_STATE__STREAM_STATE_ENDED, dump_header(self->dump, 0)->state);
}

TEST_F(spool, recovery_touches_only_its_own_host)
{
	ASSERT_EQ(0, store(.id = 1, .host = "n", .running = true));
	ASSERT_EQ(0, store(.id = 2, .host = "n.b", .running = true));
	rig_file_write(SPOOL "/7/.n" STREAM(1) CHECKPOINT ".0123456789abcdef.tmp", "half", 4);
	rig_file_write(SPOOL "/7/.n.b" STREAM(2) ".vernier.0123456789abcdef.tmp", "half", 4);
	EXPECT_EQ(1, spool_recover(SPOOL, "n", 1, &self->error));
	EXPECT_STREQ(".n.b" STREAM(2) ".vernier.0123456789abcdef.tmp "
				      "n" STREAM(1) ".vernier n.b" STREAM(2) CHECKPOINT,
		     rig_list(SPOOL "/7"));
}

TEST_F(spool, recovery_goes_on_after_a_damaged_checkpoint_and_keeps_it)
{
	ASSERT_EQ(0, store(.id = 1, .running = true));
	ASSERT_EQ(0, store(.id = 2, .running = true));
	ASSERT_EQ(0, truncate(SPOOL "/7/node" STREAM(1) CHECKPOINT, 50));
	EXPECT_EQ(-EBADMSG, spool_recover(SPOOL, "node", 1, &self->error));
	EXPECT_CONTAINS(self->error.text, STREAM(1) CHECKPOINT ": byte 0: truncated");
	EXPECT_STREQ("node" STREAM(1) CHECKPOINT " node" STREAM(2) ".vernier",
		     rig_list(SPOOL "/7"));
}

TEST_F(spool, a_reader_misses_no_stream_while_jobs_end)
{
	pid_t daemon;
	int status = -1;

	for (int id = 0; id < 40; id++)
		ASSERT_EQ(0, store(.id = id, .running = true));
	daemon = fork();
	ASSERT_LE(0, daemon);
	if (!daemon) {
		status = 0;
		for (int id = 39; id >= 0 && !status; id--)
			status = store(.id = id, .sequence = 1);
		_exit(status != 0);
	}
	do {
		dump_free(self->dump);
		self->dump = dump_new();
		EXPECT_EQ(0, dump_read(self->dump, SPOOL, 0, &self->error));
		EXPECT_EQ(40, dump_stream_count(self->dump));
	} while (!waitpid(daemon, &status, WNOHANG));
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
