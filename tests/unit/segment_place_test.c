// SPDX-License-Identifier: MIT
/* Which files and directories are taken for segments and their places. */
#include <fcntl.h>
#include <ftw.h>
#include <kselftest_harness.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "segment/place.h"
#include "segment/snapshot.h"

FIXTURE(place)
{
	char path[32];
	int fd;
};

FIXTURE_SETUP(place)
{
	strcpy(self->path, "/tmp/place.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->path));
	self->fd = open(self->path, O_RDONLY | O_DIRECTORY);
	setenv(SEGMENT_DIRECTORY_VARIABLE, self->path, 1);
}

static int entry_remove(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	return remove(path);
}

FIXTURE_TEARDOWN(place)
{
	close(self->fd);
	nftw(self->path, entry_remove, 4, FTW_DEPTH | FTW_PHYS);
}

TEST_F(place, only_a_write_lock_says_that_a_daemon_watches)
{
	int fd = openat(self->fd, SEGMENT_WATCH_LOCK, O_RDWR | O_CREAT, 0644);
	char chosen[PATH_MAX];
	bool watched;

	flock(fd, LOCK_EX);
	ASSERT_EQ(0, fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK }));
	EXPECT_FALSE(segment_directory_watched(self->path));
	ASSERT_EQ(0, fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }));
	ASSERT_EQ(0, segment_directory_choose(chosen, &watched, NULL));
	EXPECT_TRUE(watched);
	close(fd);
	EXPECT_FALSE(segment_directory_watched(self->path));
}

TEST_F(place, a_private_directory_is_its_users_alone)
{
	char own[32], other[32];
	int fd;

	snprintf(own, sizeof(own), SEGMENT_PRIVATE_PREFIX "%u", geteuid());
	snprintf(other, sizeof(other), SEGMENT_PRIVATE_PREFIX "%u", geteuid() + 1);
	mkdirat(self->fd, other, 0700);
	EXPECT_EQ(-EPERM, segment_private_directory_open(self->fd, other));
	ASSERT_EQ(0, symlinkat(other, self->fd, own));
	EXPECT_GT(0, segment_private_directory_open(self->fd, own));
	unlinkat(self->fd, own, 0);
	mkdirat(self->fd, own, 0700);
	fd = segment_private_directory_open(self->fd, own);
	ASSERT_LE(0, fd);
	fchmod(fd, 0777);
	close(fd);
	EXPECT_EQ(-EPERM, segment_private_directory_open(self->fd, own));
}

static int count_living(void *context, int fd, const char *path)
{
	((int *)context)[segment_writer_alive(fd)]++;
	return 0;
}

TEST_F(place, only_plain_files_are_visited_and_the_lock_tells_the_living)
{
	int held = openat(self->fd, "1.segment", O_RDWR | O_CREAT, 0600), counts[2] = { 0 };

	flock(held, LOCK_EX);
	close(openat(self->fd, "2.segment", O_RDWR | O_CREAT, 0600));
	close(openat(self->fd, "3.segment.new", O_RDWR | O_CREAT, 0600));
	mkfifoat(self->fd, "pipe.segment", 0600);
	mkdirat(self->fd, "directory.segment", 0700);
	ASSERT_EQ(0, symlinkat("2.segment", self->fd, "link.segment"));
	EXPECT_EQ(0, segment_for_each(count_living, counts, NULL));
	EXPECT_EQ(1, counts[false]);
	EXPECT_EQ(1, counts[true]);
	close(held);
}

TEST_HARNESS_MAIN
