// SPDX-License-Identifier: MIT
/* A directory of snapshots. Each one's time is inside it, so names and file times do not matter. */
#include "fabric/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIME_SIZE 32

static const char *time_format(uint64_t time_ns, bool compact, char text[TIME_SIZE])
{
	time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
	struct tm fields;

	strftime(text, TIME_SIZE, compact ? "%Y%m%dT%H%M%S" : "%FT%TZ",
		 gmtime_r(&seconds, &fields));
	return text;
}

static int file_time(const char *path, uint64_t *time_ns, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), status;

	*time_ns = 0;
	if (fd < 0)
		return error_system(error, -errno, "%s: cannot open", path);
	status = snapshot_read_time(fd, path, time_ns, error);
	close(fd);
	return status;
}

bool snapshot_is_at(const char *path)
{
	struct stat file;
	uint64_t time_ns;
	int status;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	status = file_time(path, &time_ns, NULL);
	return !status || status == -EPROTONOSUPPORT;
}

static int entry_is_snapshot(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && !strcmp(suffix, SNAPSHOT_SUFFIX);
}

static int too_late(const char *path, uint64_t first_ns, struct error *error)
{
	char text[TIME_SIZE];

	return error_set(error, -ENOENT, "%s: no snapshot is that old; the first is of %s", path,
			 time_format(first_ns, false, text));
}

static int directory_choose(const char *directory, uint64_t at_ns, struct fabric *fabric,
			    char chosen[PATH_MAX], struct error *error)
{
	uint64_t chosen_ns = 0, first_ns = UINT64_MAX, time_ns;
	struct dirent **entries;
	int count = scandir(directory, &entries, entry_is_snapshot, alphasort);

	if (count < 0)
		return error_system(error, -errno, "%s: cannot list", directory);
	*chosen = '\0';
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		free(entries[i]);
		if (file_time(path, &time_ns, error)) {
			fabric_warn(fabric, "passed over %s", error->text);
			continue;
		}
		first_ns = min_u64(first_ns, time_ns);
		if (time_ns <= at_ns && time_ns >= chosen_ns) {
			chosen_ns = time_ns;
			memcpy(chosen, path, sizeof(path));
		}
	}
	free(entries);
	if (*chosen)
		return 0;
	if (first_ns != UINT64_MAX)
		return too_late(directory, first_ns, error);
	if (count)
		return -EBADMSG;
	return error_set(error, -ENOENT,
			 "%s: holds no snapshot; take one with \"vernierctl fabric snapshot\"",
			 directory);
}

int snapshot_load(const char *path, uint64_t at_ns, struct fabric *fabric, struct error *error)
{
	char chosen[PATH_MAX];
	struct stat file;
	int fd, status;

	if (!stat(path, &file) && S_ISDIR(file.st_mode)) {
		status = directory_choose(path, at_ns, fabric, chosen, error);
		if (status)
			return status;
		path = chosen;
	}
	fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	if (fd < 0)
		return error_system(error, -errno, "%s: cannot open", path);
	status = snapshot_read(fd, path, fabric, error);
	close(fd);
	return !status && fabric->time_ns > at_ns ? too_late(path, fabric->time_ns, error) : status;
}

int snapshot_save(const struct fabric *fabric, const char *directory, char path[PATH_MAX],
		  struct error *error)
{
	char time[TIME_SIZE], temporary[PATH_MAX + TIME_SIZE];
	int fd, status;

	if (snprintf(path, PATH_MAX, "%s/%s.%09uZ" SNAPSHOT_SUFFIX, directory,
		     time_format(fabric->time_ns, true, time),
		     (unsigned int)(fabric->time_ns % NS_PER_SECOND)) >= PATH_MAX)
		return error_system(error, -ENAMETOOLONG, "%s", directory);
	if (mkdir(directory, 0777) && errno != EEXIST)
		return error_system(error, -errno, "%s: cannot create", directory);
	snprintf(temporary, sizeof(temporary), "%s.%llx.tmp", path,
		 (unsigned long long)map_mix(getpid(), clock_ns(CLOCK_REALTIME)));
	fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return error_system(error, -errno, "%s: cannot create", path);
	status = snapshot_write(fabric, fd, path, error);
	if (!status && fsync(fd))
		status = error_system(error, -errno, "%s: cannot write", path);
	if ((close(fd) || (!status && rename(temporary, path))) && !status)
		status = error_system(error, -errno, "%s: cannot write", path);
	if (status)
		unlink(temporary);
	return status;
}
