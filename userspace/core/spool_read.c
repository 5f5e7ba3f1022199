// SPDX-License-Identifier: MIT
/* Searching a spool. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dump_private.h"
#include "core/spool.h"
#include "core/spool_directory.h"
#include "core/spool_name.h"
#include "core/text.h"
#include "core/walk.h"

struct search {
	const struct spool_query *query;
	size_t matches;
	uid_t spool_owner;
	uid_t file_owner; /* of the file being read */
	bool forged; /* it has a stream that its owner cannot speak for */
	struct dump_selection selection;
	struct walk walk;
};

static bool step_valid(const char *step)
{
	static const char *const names[] = { "batch", "extern", "interactive" };
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(step, names[i]))
			return true;
	return !text_parse_number(step, &number, NULL);
}

/* Not any ending is a step: "7.pbs1" and "7.pbs2" are two jobs, and neither is job "7". */
static bool id_matches(const char *asked, const char *id)
{
	size_t length = strlen(id);

	if (strncmp(asked, id, length) != 0)
		return false;
	return !asked[length] || (length && asked[length] == '.' && step_valid(asked + length + 1));
}

static bool job_matches(const char *asked, const Vernier__Job *job)
{
	for (size_t i = 0; i < job->n_aliases; i++)
		if (id_matches(asked, job->aliases[i]))
			return true;
	return id_matches(asked, job->id);
}

bool spool_query_matches(const struct spool_query *query, const Vernier__Header *header)
{
	const Vernier__Job *job = header->job;
	/* A checkpoint's end is only the time that it was taken. */
	bool running = header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;

	if (query->own_only && (!job || job->uid != query->uid))
		return false;
	if (query->job && (!job || !job_matches(query->job, job)))
		return false;
	if (query->until_ns && header->start_ns > query->until_ns)
		return false;
	return running || header->end_ns >= query->since_ns;
}

static bool stream_wanted(void *context, const Vernier__Header *header)
{
	struct search *search = context;
	bool wanted = spool_query_matches(search->query, header);

	if (wanted &&
	    !spool_owner_speaks_for(search->file_owner, search->spool_owner, header->job->uid)) {
		search->forged = true;
		return false;
	}
	search->matches += wanted;
	return wanted;
}

static bool is_named_for_a_job(const char *name, unsigned int depth)
{
	const char *suffix = depth == 1 ? spool_name_suffix(name, NULL) : NULL;

	return suffix && (!strcmp(suffix, DUMP_SUFFIX) || !strcmp(suffix, SPOOL_CHECKPOINT_SUFFIX));
}

static int file_search(void *context, int fd, const char *path, struct error *error)
{
	struct search *search = context;
	struct error finding;
	struct stat about;
	int status;

	if (fstat(fd, &about))
		return error_system(error, -errno, "%s: cannot open", path);
	/* Only the spool gives files to users; a file by another name is somebody's copy. */
	search->file_owner = is_named_for_a_job(strrchr(path, '/') + 1, 1) ? about.st_uid : 0;
	/* So that nothing which another user puts into their own file stands in the way. */
	if (search->query->own_only &&
	    !spool_owner_speaks_for(search->file_owner, search->spool_owner, search->query->uid))
		return 0;
	search->forged = false;
	status = dump_read_member(&search->selection, fd, path, error);
	if (status || !search->forged)
		return status;
	error_set(&finding, 0,
		  "%s: belongs to user %u but holds another's job; "
		  "if it is a true copy, give it to that user",
		  path, about.st_uid);
	if (search->selection.flags & DUMP_SALVAGE)
		return dump_note_damage(search->selection.dump, finding.text, error);
	return error_set(error, -EBADMSG, "%s", finding.text);
}

/* Returns the directory of the job @asked for, with or without its step, or -1. */
static int job_directory_find(int spool, const char *asked, struct spool_name *name)
{
	int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	char *dot;
	int fd;

	*name = spool_name_escape(asked);
	fd = openat(spool, name->text, flags);
	dot = strrchr(name->text, '.');
	if (fd >= 0 || !dot || !step_valid(dot + 1))
		return fd;
	*dot = '\0';
	return openat(spool, name->text, flags);
}

static int job_directory_search(struct search *search, int spool, const char *spool_path,
				struct error *error)
{
	struct spool_name name;
	int fd = job_directory_find(spool, search->query->job, &name);
	char path[PATH_MAX];
	int status;

	if (fd < 0)
		return 0;
	snprintf(path, sizeof(path), "%s/%s", spool_path, name.text);
	status = walk_directory(&search->walk, fd, path, error);
	close(fd);
	if (search->matches)
		search->walk.skip = is_named_for_a_job;
	return status;
}

/* The only links that are followed: the caller's own, with the caller's rights. */
static int user_directory_search(struct search *search, int spool, const char *spool_path,
				 struct error *error)
{
	char name[32], path[PATH_MAX];
	int fd, status;

	snprintf(name, sizeof(name), SPOOL_USERS "/%u", geteuid());
	snprintf(path, sizeof(path), "%s/%s", spool_path, name);
	fd = openat(spool, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? 0 : error_system(error, -errno, "%s: cannot open", path);
	search->walk.follow_links = true;
	status = walk_directory(&search->walk, fd, path, error);
	close(fd);
	return status;
}

static int spool_search(struct search *search, int spool, const char *path, struct error *error)
{
	struct stat about;
	int status = 0;

	/* Going through "." takes the right to search it. */
	if (fstatat(spool, ".", &about, 0))
		return error_system(error, -errno, "%s: cannot open the spool", path);
	search->spool_owner = about.st_uid;
	if (search->query->no_alias)
		return job_directory_search(search, spool, path, error);
	if (search->query->job)
		status = job_directory_search(search, spool, path, error);
	if (!status)
		status = walk_directory(&search->walk, spool, path, error);
	if (!status && geteuid())
		status = user_directory_search(search, spool, path, error);
	return status;
}

int spool_read(const char *spool, const struct spool_query *query, unsigned int flags,
	       struct dump *dump, struct error *error)
{
	struct search search = {
		.query = query,
		.selection = { dump, flags, stream_wanted, &search },
		.walk = { .suffix = DUMP_SUFFIX,
			  .lenient = true,
			  .visit = file_search,
			  .context = &search },
	};
	int fd = open(spool, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int status;

	if (fd < 0)
		return error_system(error, -errno, "%s: cannot open the spool", spool);
	if (!query->job)
		dump_allow_unequal_edges(dump);
	status = spool_search(&search, fd, spool, error);
	close(fd);
	return status;
}
