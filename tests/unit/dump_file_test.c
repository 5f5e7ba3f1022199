// SPDX-License-Identifier: MIT
/* Dumps on a file system: replacing a file, and reading a directory. */
#include <errno.h>
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "core/walk.h"
#include "unit/support/dump_rig.h"

FIXTURE(files)
{
	struct dump *dump, *read;
	struct error error;
};

FIXTURE_SETUP(files)
{
	*self = (FIXTURE_DATA(files)){ .dump = dump_new(), .read = dump_new() };
	rig_add(self->dump, (struct recipe){ .series = 10 });
	rig_enter();
}

FIXTURE_TEARDOWN(files)
{
	dump_free(self->dump);
	dump_free(self->read);
	rig_leave();
}

static void stream_put(const char *path, uint64_t id)
{
	byte_vector bytes = { 0 };

	rig_encode_one(&bytes, (struct recipe){ .id = id });
	rig_file_write(path, bytes.items, bytes.count);
	vector_free(&bytes);
}

TEST_F(files, a_written_file_is_private_and_alone)
{
	char longest[NAME_MAX + 1] = "";
	struct stat about;

	umask(0);
	rig_file_write("out", "old", 3);
	ASSERT_EQ(0, dump_write(self->dump, "out", &self->error));
	ASSERT_EQ(0, stat("out", &about));
	EXPECT_EQ(0600, about.st_mode & 07777);
	EXPECT_STREQ("out", rig_list("."));
	ASSERT_EQ(0, dump_read(self->read, "out", 0, &self->error));
	EXPECT_TRUE(rig_same(self->dump, self->read));
	EXPECT_EQ(0, dump_write(self->dump, memset(longest, 'n', NAME_MAX), &self->error));
}

TEST_F(files, a_failed_write_leaves_the_earlier_file_and_nothing_else)
{
	struct rlimit usual, small;
	int status;

	ASSERT_EQ(0, dump_write(self->dump, "out", &self->error));
	rig_add(self->dump, (struct recipe){ .id = 1, .series = 1000 });
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	small = (struct rlimit){ 4096, usual.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	status = dump_write(self->dump, "out", &self->error);
	setrlimit(RLIMIT_FSIZE, &usual);
	EXPECT_EQ(-EFBIG, status);
	EXPECT_STREQ("out: cannot write: File too large", self->error.text);
	EXPECT_STREQ("out", rig_list("."));
	ASSERT_EQ(0, dump_read(self->read, "out", 0, &self->error));
	EXPECT_EQ(1, dump_stream_count(self->read));
}

TEST_F(files, bad_paths_are_named)
{
	EXPECT_EQ(-ENOENT, dump_write(self->dump, "missing/out", &self->error));
	EXPECT_CONTAINS(self->error.text, "missing/out: cannot open its directory");
	EXPECT_EQ(-EISDIR, dump_write(self->dump, ".", &self->error));
	EXPECT_EQ(-ENOENT, dump_write(self->dump, "", &self->error));
	EXPECT_EQ(-ENOENT, dump_read(self->read, "missing", 0, &self->error));
	EXPECT_STREQ("missing: cannot open: No such file or directory", self->error.text);
	EXPECT_STREQ("", rig_list("."));
}

TEST_F(files, pipes_and_links_are_written_through_and_stay)
{
	struct stat about;
	int fd;

	ASSERT_EQ(0, mkfifo("pipe", 0600));
	fd = open("pipe", O_RDONLY | O_NONBLOCK);
	ASSERT_EQ(0, dump_write(self->dump, "pipe", &self->error));
	ASSERT_EQ(STDIN_FILENO, dup2(fd, STDIN_FILENO));
	ASSERT_EQ(0, dump_read(self->read, "-", 0, &self->error));
	EXPECT_TRUE(rig_same(self->dump, self->read));
	rig_file_write("target", "old", 3);
	ASSERT_EQ(0, symlink("target", "link"));
	ASSERT_EQ(0, dump_write(self->dump, "link", &self->error));
	EXPECT_TRUE(!lstat("link", &about) && S_ISLNK(about.st_mode));
	EXPECT_EQ(0, dump_read(self->read, "target", 0, &self->error));
}

TEST_F(files, a_silent_socket_is_not_waited_for_twice)
{
	int ends[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	EXPECT_EQ(-EAGAIN, dump_read_fd(self->read, ends[0], "peer", DUMP_SALVAGE, &self->error));
}

TEST_F(files, a_directory_gives_its_dumps_and_nothing_else)
{
	ASSERT_EQ(0, mkdir("in", 0755) || mkdir("in/a", 0755) || mkdir("in/a/b.vernier", 0755));
	stream_put("in/one.vernier", 1);
	stream_put("in/a/b.vernier/two.vernier", 2);
	stream_put("three", 3);
	ASSERT_EQ(0, symlink("../three", "in/three.vernier") || symlink(".", "in/loop.vernier"));
	ASSERT_EQ(0, mkfifo("in/pipe.vernier", 0600) || symlink("pipe.vernier", "in/to.vernier"));
	rig_file_write("in/.one.vernier.0123456789abcdef.tmp", "half", 4);
	rig_file_write("in/._one.vernier", "fork", 4);
	rig_file_write("in/notes.txt", "text", 4);
	ASSERT_EQ(0, dump_read(self->read, "in", 0, &self->error));
	EXPECT_EQ(3, dump_stream_count(self->read));
	unlink("three");
	EXPECT_EQ(-ENOENT, dump_read(self->read, "in/", 0, &self->error));
	EXPECT_CONTAINS(self->error.text, "in/three.vernier: cannot follow the link");
}

TEST_F(files, a_directory_without_dumps_says_so)
{
	rig_file_write("notes.txt", "text", 4);
	EXPECT_EQ(-ENOENT, dump_read(self->read, ".", 0, &self->error));
	EXPECT_STREQ(".: no dumps (*.vernier) in or below this directory", self->error.text);
}

TEST_F(files, a_bad_file_in_a_directory_is_an_error_or_under_salvage_a_note)
{
	rig_file_write("a\x1b.vernier", "text", 4);
	rig_file_write("b.vernier", "", 0);
	stream_put("c.vernier", 1);
	EXPECT_EQ(-EBADMSG, dump_read(self->read, ".", 0, &self->error));
	EXPECT_CONTAINS(self->error.text, "./a?.vernier: byte 0: not a Vernier dump");
	ASSERT_EQ(0, dump_read(self->read, ".", DUMP_SALVAGE, &self->error));
	EXPECT_EQ(1, dump_stream_count(self->read));
	ASSERT_EQ(0, dump_merge(self->dump, self->read, &self->error));
	ASSERT_EQ(2, dump_damage_count(self->dump));
	EXPECT_CONTAINS(dump_damage(self->dump, 1), "./b.vernier: byte 0: empty");
}

/* Each visit ends a job whose checkpoint is listed but not yet open, and starts the next. */
static int visit_and_end_a_job(void *context, int fd, const char *path, struct error *error)
{
	byte_vector *seen = context;

	rig_append(seen, path + 1, strlen(path + 1));
	if (!strcmp(path, "./a.vernier")) {
		rig_require(!rename("b.checkpoint.vernier", "b.vernier"));
		rig_file_write("c.checkpoint.vernier", "", 0);
	} else if (!strcmp(path, "./b.vernier")) {
		rig_require(!rename("c.checkpoint.vernier", "c.vernier"));
	}
	return 0;
}

TEST_F(files, the_final_dump_of_a_vanished_checkpoint_is_found)
{
	byte_vector seen = { 0 };
	struct walk walk = { .suffix = DUMP_SUFFIX,
			     .visit = visit_and_end_a_job,
			     .context = &seen };

	rig_file_write("a.vernier", "", 0);
	rig_file_write("b.checkpoint.vernier", "", 0);
	ASSERT_EQ(0, walk_directory(&walk, AT_FDCWD, ".", &self->error));
	EXPECT_STREQ("/a.vernier/b.vernier/c.vernier", (char *)seen.items);
	vector_free(&seen);
}

TEST_HARNESS_MAIN
