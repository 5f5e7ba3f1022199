// SPDX-License-Identifier: MIT
/* Writing to a spool, and tidying it after a daemon has died. */
#include "core/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dump_private.h"
#include "core/spool_name.h"
#include "core/walk.h"

#define PATH_SIZE (PATH_MAX + NAME_MAX + 1)

/* Everything is reached through descriptors, so a path that changes cannot mislead. */
struct directory {
	int fd;
	uid_t owner;
	char path[PATH_MAX];
};

struct recovery {
	struct spool_name escaped_host;
	uint64_t now_ns;
	int closed;
	int status; /* the first failure, whose message is in error */
	struct error *error;
};

static const char *path_join(char path[PATH_SIZE], const struct directory *in, const char *name)
{
	snprintf(path, PATH_SIZE, "%s/%.*s", in->path, NAME_MAX, name);
	return path;
}

static int parents_make(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		int status;

		if (!slash[strspn(slash, "/")])
			break;
		*slash = '\0';
		status = mkdir(path, 0755) && errno != EEXIST ? -errno : 0;
		*slash = '/';
		if (status)
			return status;
	}
	return 0;
}

static int spool_open(struct directory *spool, const char *path, struct error *error)
{
	struct stat about;
	int status = 0;

	snprintf(spool->path, sizeof(spool->path), "%s", path);
	if (access(path, F_OK) && errno == ENOENT) {
		status = parents_make(spool->path);
		if (!status && mkdir(path, 0700) && errno != EEXIST)
			status = -errno;
	}
	if (status)
		return error_system(error, status, "%s: cannot make the spool", path);
	spool->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (spool->fd < 0)
		return error_system(error, -errno, "%s: cannot open the spool", path);
	spool->owner = fstat(spool->fd, &about) ? geteuid() : about.st_uid;
	return 0;
}

/* Whoever owns a directory can list and replace what is in it. */
static int job_directory_secure(const struct directory *job, const struct directory *spool,
				struct error *error)
{
	struct stat about;

	if (fstat(job->fd, &about))
		return error_system(error, -errno, "%s: cannot open", job->path);
	if (about.st_uid != geteuid() && about.st_uid != spool->owner)
		return error_set(error, -EPERM, "%s: belongs to user %u; remove it from the spool",
				 job->path, about.st_uid);
	if ((about.st_mode & 077) && fchmod(job->fd, 0700))
		return error_system(error, -errno, "%s: cannot close it to others", job->path);
	return 0;
}

static int job_directory_open(struct directory *job, const struct directory *spool,
			      const char *name, struct error *error)
{
	snprintf(job->path, sizeof(job->path), "%.*s/%.*s", PATH_MAX - NAME_MAX - 2, spool->path,
		 NAME_MAX, name);
	job->fd = openat(spool->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (job->fd >= 0)
		return 0;
	if (errno == ELOOP || errno == ENOTDIR)
		return error_set(error, -ENOTDIR,
				 "%s: a link or a file is in the place of a job's directory; "
				 "remove it",
				 job->path);
	return error_system(error, -errno, "%s: cannot open", job->path);
}

static int job_directory_make(const struct directory *spool, const char *name, struct error *error)
{
	char path[PATH_SIZE];
	int status;

	if (!mkdirat(spool->fd, name, 0700))
		status = fsync(spool->fd) && errno != EINVAL ? -errno : 0;
	else
		status = errno == EEXIST ? 0 : -errno;
	if (status)
		error_system(error, status, "%s: cannot create", path_join(path, spool, name));
	return status;
}

static int file_remove(const struct directory *job, const char *name, struct error *error)
{
	char path[PATH_SIZE];
	int status = unlinkat(job->fd, name, 0) && errno != ENOENT ? -errno : 0;

	if (status)
		error_system(error, status, "%s: cannot remove", path_join(path, job, name));
	return status;
}

static bool is_running(const Vernier__Header *header)
{
	return header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;
}

static int stream_store(const struct directory *job, const struct dump *dump, struct error *error)
{
	const Vernier__Header *header = dump_header(dump, 0);
	struct spool_name checkpoint = spool_name_file(header, SPOOL_CHECKPOINT_SUFFIX);
	struct spool_name final = spool_name_file(header, DUMP_SUFFIX);
	const char *name = is_running(header) ? checkpoint.text : final.text;
	char path[PATH_SIZE];
	int status = dump_write_at(dump, job->fd, name, path_join(path, job, name), error);

	return status || is_running(header) ? status : file_remove(job, checkpoint.text, error);
}

int spool_store(const char *spool, const struct dump *dump, struct error *error)
{
	struct directory top = { .fd = -1 }, job = { .fd = -1 };
	struct spool_name name;
	int status;

	if (dump_stream_count(dump) != 1)
		return error_set(error, -EINVAL, "%s: a spool's file holds one stream, not %zu",
				 spool, dump_stream_count(dump));
	name = spool_name_escape(dump_header(dump, 0)->job->id);
	status = spool_open(&top, spool, error);
	if (status)
		return status;
	status = job_directory_make(&top, name.text, error);
	if (!status)
		status = job_directory_open(&job, &top, name.text, error);
	close(top.fd);
	if (status)
		return status;
	status = job_directory_secure(&job, &top, error);
	if (!status)
		status = stream_store(&job, dump, error);
	close(job.fd);
	return status;
}

static int file_read(struct dump *dump, const struct directory *job, const char *name,
		     struct error *error)
{
	int fd = openat(job->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	int status = fd < 0 ? -errno : 0;
	char path[PATH_SIZE];

	path_join(path, job, name);
	if (status)
		return error_system(error, status, "%s: cannot open", path);
	status = dump_read_fd(dump, fd, path, 0, error);
	close(fd);
	return status;
}

/* Supersede the one stream of @dump with a snapshot which says that its recorder died. */
static int stream_interrupt(struct dump *dump, uint64_t now_ns, struct arena *arena,
			    struct error *error)
{
	Vernier__Gap gap = VERNIER__GAP__INIT, **gaps;
	Vernier__Snapshot *snapshot;
	Vernier__Header header;
	Vernier__Snapshot interrupted;
	int status = dump_decode(dump, 0, arena, &snapshot, error);

	if (status)
		return status;
	header = *snapshot->header;
	gaps = arena_array(arena, header.n_gaps + 1, sizeof(Vernier__Gap *));
	if (!gaps)
		return error_no_memory(error);
	for (size_t i = 0; i < header.n_gaps; i++)
		gaps[i] = header.gaps[i];
	gap.cause = VERNIER__GAP_CAUSE__GAP_CAUSE_RECORDER_DIED;
	gap.start_ns = header.end_ns;
	gap.end_ns = max_u64(now_ns, header.end_ns);
	gaps[header.n_gaps++] = &gap;
	header.gaps = gaps;
	header.state = VERNIER__STREAM_STATE__STREAM_STATE_INTERRUPTED;
	header.sequence += header.sequence < UINT64_MAX;
	interrupted = *snapshot;
	interrupted.header = &header;
	return dump_add(dump, &interrupted, error);
}

static bool checkpoint_is_genuine(const struct dump *dump, const char *name)
{
	return dump_stream_count(dump) == 1 && dump_stream_whole(dump, 0) &&
	       !strcmp(name, spool_name_file(dump_header(dump, 0), SPOOL_CHECKPOINT_SUFFIX).text);
}

static int checkpoint_close(struct recovery *recovery, const struct directory *job,
			    const char *name, struct dump *dump, struct error *error)
{
	struct arena arena = { 0 };
	char path[PATH_SIZE];
	int status = file_read(dump, job, name, error);

	if (status)
		return status;
	/* The daemon may have died between writing a final dump and removing its checkpoint. */
	if (checkpoint_is_genuine(dump, name))
		status = file_read(dump, job,
				   spool_name_file(dump_header(dump, 0), DUMP_SUFFIX).text, error);
	if (status && status != -ENOENT)
		return status;
	if (!checkpoint_is_genuine(dump, name))
		return error_set(error, -EBADMSG,
				 "%s: does not hold the stream that it is named for; rename it",
				 path_join(path, job, name));
	if (!is_running(dump_header(dump, 0)))
		return stream_store(job, dump, error);
	status = stream_interrupt(dump, recovery->now_ns, &arena, error);
	arena_free(&arena);
	if (!status)
		status = stream_store(job, dump, error);
	recovery->closed += !status;
	return status;
}

static bool is_temporary(const char *name, const char *host)
{
	return *name == '.' && spool_name_suffix(name + 1, host) &&
	       !strcmp(strrchr(name, '.'), DUMP_TEMPORARY_SUFFIX);
}

static int file_recover(struct recovery *recovery, const struct directory *spool,
			const struct directory *job, const char *name, struct error *error)
{
	const char *suffix = spool_name_suffix(name, recovery->escaped_host.text);
	bool temporary = is_temporary(name, recovery->escaped_host.text);
	struct stat about;
	struct dump *dump;
	int status;

	if (!temporary && (!suffix || strcmp(suffix, SPOOL_CHECKPOINT_SUFFIX) != 0))
		return 0;
	if (fstatat(job->fd, name, &about, AT_SYMLINK_NOFOLLOW) || !S_ISREG(about.st_mode))
		return 0;
	status = job_directory_secure(job, spool, error);
	if (status || temporary)
		return status ? status : file_remove(job, name, error);
	dump = dump_new();
	if (!dump)
		return error_no_memory(error);
	status = checkpoint_close(recovery, job, name, dump, error);
	dump_free(dump);
	return status;
}

static void recovery_note(struct recovery *recovery, int status, const struct error *error)
{
	if (status && !recovery->status)
		recovery->status = error_set(recovery->error, status, "%s", error->text);
}

static void job_recover(struct recovery *recovery, const struct directory *spool, const char *name)
{
	struct directory job = { .fd = -1 };
	struct error error;
	walk_names files;
	int status = job_directory_open(&job, spool, name, &error);

	/* A spool may hold other things, such as another user's directory or "lost+found". */
	if (status != -ENOTDIR && status != -ENOENT && status != -EACCES)
		recovery_note(recovery, status, &error);
	if (status)
		return;
	status = walk_list(job.fd, &files);
	if (status)
		recovery_note(recovery, error_system(&error, status, "%s: cannot list", job.path),
			      &error);
	/* Temporary files sort first, which makes room for the final dumps. */
	vector_for_each(file, &files)
		recovery_note(recovery, file_recover(recovery, spool, &job, *file, &error), &error);
	walk_names_free(&files);
	close(job.fd);
}

int spool_recover(const char *spool, const char *host, uint64_t now_ns, struct error *error)
{
	struct recovery recovery = {
		.escaped_host = spool_name_escape(host),
		.now_ns = now_ns,
		.error = error,
	};
	struct directory top = { .fd = -1 };
	walk_names jobs;
	int status = spool_open(&top, spool, error);

	if (status)
		return status;
	status = walk_list(top.fd, &jobs);
	if (status)
		recovery.status = error_system(error, status, "%s: cannot list the spool", spool);
	vector_for_each(job, &jobs)
		job_recover(&recovery, &top, *job);
	walk_names_free(&jobs);
	close(top.fd);
	return recovery.status ? recovery.status : recovery.closed;
}
