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
#include "core/spool_directory.h"
#include "core/spool_name.h"
#include "core/walk.h"

#define BUNDLED_RECORDER "libvernier "

struct recovery {
	struct spool_directory top;
	struct spool_name escaped_host;
	uint64_t now_ns;
	int closed;
	int status; /* the first failure, whose message is in error */
	struct error *error;
};

static int file_remove(const struct spool_directory *job, const char *name, struct error *error)
{
	char path[PATH_MAX];
	int status = unlinkat(job->fd, name, 0) && errno != ENOENT ? -errno : 0;

	if (status)
		error_system(error, status, "%s: cannot remove",
			     spool_directory_join(job, name, path));
	return status;
}

static bool is_running(const Vernier__Header *header)
{
	return header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;
}

static int link_add(const struct spool_directory *user, const char *job, const char *name,
		    struct error *error)
{
	char target[PATH_MAX];

	snprintf(target, sizeof(target), "../../%s/%s", job, name);
	if (symlinkat(target, user->fd, name) && errno != EEXIST)
		return error_system(error, -errno, "%s: cannot add a link", user->path);
	return 0;
}

/* The header whose host, stream id, job and state say where a file goes. */
static Vernier__Header bundle_label(const struct dump *dump, const struct spool_bundle *bundle)
{
	Vernier__Header label = *dump_header(dump, 0);

	label.stream_id = (ProtobufCBinaryData){ sizeof(bundle->id), (uint8_t *)bundle->id };
	label.state = bundle->final ? VERNIER__STREAM_STATE__STREAM_STATE_ENDED :
				      VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;
	return label;
}

/* The final dump is in place before its checkpoint goes, so a reader always finds one. */
static int files_store(const struct spool_directory *job, const struct spool_directory *user,
		       const struct dump *dump, const Vernier__Header *header, struct error *error)
{
	struct spool_name checkpoint = spool_name_file(header, SPOOL_CHECKPOINT_SUFFIX);
	struct spool_name final = spool_name_file(header, DUMP_SUFFIX);
	const char *name = is_running(header) ? checkpoint.text : final.text;
	bool shared = user->fd >= 0;
	char path[PATH_MAX];
	struct dump_place place = {
		.directory = job->fd,
		.name = name,
		.path = spool_directory_join(job, name, path),
		.owner = shared ? header->job->uid : DUMP_OWNER_CALLER,
	};
	int status = dump_write_at(dump, &place, error);

	if (!status && shared)
		status = link_add(user, strrchr(job->path, '/') + 1, name, error);
	if (status || is_running(header))
		return status;
	/* The directory is its user's to spoil, and readers pass over a link to nothing. */
	if (shared)
		unlinkat(user->fd, checkpoint.text, 0);
	return file_remove(job, checkpoint.text, error);
}

static int bundle_store(const struct spool_directory *top, const struct spool_directory *job,
			const struct dump *dump, const struct spool_bundle *bundle,
			struct error *error)
{
	Vernier__Header label = bundle_label(dump, bundle);
	struct spool_directory user;
	int status = spool_directory_user(&user, top, label.job->uid, error);

	if (!status)
		status = files_store(job, &user, dump, &label, error);
	spool_directory_close(&user);
	return status;
}

int spool_store_bundle(const char *spool, const struct dump *dump,
		       const struct spool_bundle *bundle, struct error *error)
{
	struct spool_directory top, job;
	struct spool_name name;
	int status;

	if (!dump_stream_count(dump))
		return error_set(error, -EINVAL, "%s: a spool's file cannot be empty", spool);
	name = spool_name_escape(dump_header(dump, 0)->job->id);
	status = spool_directory_top(&top, spool, error);
	if (status)
		return status;
	status = spool_directory_make(&job, &top, name.text, error);
	if (!status)
		status = bundle_store(&top, &job, dump, bundle, error);
	spool_directory_close(&job);
	spool_directory_close(&top);
	return status;
}

struct spool_bundle spool_bundle_of(const Vernier__Header *header)
{
	struct spool_bundle bundle = { .final = !is_running(header) };

	memcpy(bundle.id, header->stream_id.data, sizeof(bundle.id));
	return bundle;
}

int spool_store(const char *spool, const struct dump *dump, struct error *error)
{
	struct spool_bundle bundle;

	if (dump_stream_count(dump) != 1)
		return error_set(error, -EINVAL, "%s: a spool's file holds one stream, not %zu",
				 spool, dump_stream_count(dump));
	bundle = spool_bundle_of(dump_header(dump, 0));
	return spool_store_bundle(spool, dump, &bundle, error);
}

/* @name is one that spool_name_suffix() accepts. */
static struct spool_bundle bundle_named(const char *name, const char *suffix)
{
	const char *digits = name + strlen(name) - strlen(suffix) - (size_t)2 * DUMP_STREAM_ID_SIZE;
	struct spool_bundle bundle = { .final = true };

	for (size_t i = 0; i < sizeof(bundle.id); i++, digits += 2)
		bundle.id[i] = (uint8_t)strtoul((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
	return bundle;
}

/* Whether @dump is the stream that @name is for, or else a bundle of one job. */
static bool holds_only(const struct dump *dump, const char *name, const char *suffix)
{
	struct spool_bundle bundle = bundle_named(name, suffix);
	Vernier__Header label;

	if (!dump_stream_count(dump))
		return false;
	label = bundle_label(dump, &bundle);
	for (size_t i = 0; i < dump_stream_count(dump); i++) {
		const Vernier__Header *header = dump_header(dump, i);
		bool bundled =
			!strncmp(header->recorder, BUNDLED_RECORDER, strlen(BUNDLED_RECORDER));

		if (!dump_stream_whole(dump, i) || header->job->uid != label.job->uid ||
		    strcmp(header->job->id, label.job->id) != 0 ||
		    strcmp(header->host, label.host) != 0 ||
		    (!bundled && memcmp(header->stream_id.data, bundle.id, sizeof(bundle.id)) != 0))
			return false;
	}
	return !strcmp(name, spool_name_file(&label, suffix).text);
}

/* Merge in @name, which ends in @suffix, and see that it is what the spool once wrote. */
static int file_read(const struct recovery *recovery, const struct spool_directory *job,
		     const char *name, const char *suffix, struct dump *dump, struct error *error)
{
	int fd = openat(job->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat about = { 0 };
	int status = fd < 0 || fstat(fd, &about) ? -errno : 0;
	char path[PATH_MAX];

	spool_directory_join(job, name, path);
	if (status)
		error_system(error, status, "%s: cannot open", path);
	else
		status = dump_read_fd(dump, fd, path, 0, error);
	if (fd >= 0)
		close(fd);
	if (status)
		return status;
	if (!holds_only(dump, name, suffix) ||
	    !spool_owner_speaks_for(about.st_uid, recovery->top.owner,
				    dump_header(dump, 0)->job->uid))
		return error_set(error, -EBADMSG,
				 "%s: its content does not fit its name or its owner; "
				 "remove it from the spool",
				 path);
	return 0;
}

/* Supersede stream @index of @dump with a snapshot which says that its recorder died. */
static int stream_interrupt(struct dump *dump, size_t index, uint64_t now_ns, struct arena *arena,
			    struct error *error)
{
	Vernier__Gap gap = VERNIER__GAP__INIT, **gaps;
	Vernier__Snapshot *snapshot;
	Vernier__Header header;
	Vernier__Snapshot interrupted;
	int status = dump_decode(dump, index, arena, &snapshot, error);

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

static int checkpoint_close(struct recovery *recovery, const struct spool_directory *job,
			    const char *name, struct dump *dump, struct error *error)
{
	int status = file_read(recovery, job, name, SPOOL_CHECKPOINT_SUFFIX, dump, error);
	struct spool_bundle bundle = bundle_named(name, SPOOL_CHECKPOINT_SUFFIX);
	bool interrupted = false;
	struct spool_name final;
	Vernier__Header label;

	if (status)
		return status;
	/* The daemon may have died between writing a final dump and removing its checkpoint. */
	label = bundle_label(dump, &bundle);
	final = spool_name_file(&label, DUMP_SUFFIX);
	status = file_read(recovery, job, final.text, DUMP_SUFFIX, dump, error);
	if (status == -ENOENT)
		status = 0;
	for (size_t i = 0; !status && i < dump_stream_count(dump); i++) {
		struct arena arena = { 0 };

		if (!is_running(dump_header(dump, i)))
			continue;
		interrupted = true;
		status = stream_interrupt(dump, i, recovery->now_ns, &arena, error);
		arena_free(&arena);
	}
	if (!status)
		status = bundle_store(&recovery->top, job, dump, &bundle, error);
	recovery->closed += !status && interrupted;
	return status;
}

static bool is_temporary(const char *name, const char *host)
{
	return *name == '.' && spool_name_suffix(name + 1, host) &&
	       !strcmp(strrchr(name, '.'), DUMP_TEMPORARY_SUFFIX);
}

static int file_recover(struct recovery *recovery, const struct spool_directory *job,
			const char *name, struct error *error)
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
	status = spool_directory_secure(job, &recovery->top, error);
	if (status || temporary)
		return status ? status : file_remove(job, name, error);
	dump = dump_new();
	if (!dump)
		return error_no_memory(error);
	dump_allow_unequal_edges(dump);
	status = checkpoint_close(recovery, job, name, dump, error);
	dump_free(dump);
	return status;
}

static void recovery_note(struct recovery *recovery, int status, const struct error *error)
{
	if (status && !recovery->status)
		recovery->status = error_set(recovery->error, status, "%s", error->text);
}

static void job_recover(struct recovery *recovery, const char *name)
{
	struct spool_directory job;
	struct error error;
	walk_names files;
	int status = spool_directory_open(&job, &recovery->top, name, &error);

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
		recovery_note(recovery, file_recover(recovery, &job, *file, &error), &error);
	walk_names_free(&files);
	spool_directory_close(&job);
}

int spool_recover(const char *spool, const char *host, uint64_t now_ns, struct error *error)
{
	struct recovery recovery = {
		.escaped_host = spool_name_escape(host),
		.now_ns = now_ns,
		.error = error,
	};
	walk_names jobs;
	int status = spool_directory_top(&recovery.top, spool, error);

	if (status)
		return status;
	status = walk_list(recovery.top.fd, &jobs);
	if (status)
		recovery.status = error_system(error, status, "%s: cannot list the spool", spool);
	vector_for_each(job, &jobs)
		job_recover(&recovery, *job);
	walk_names_free(&jobs);
	spool_directory_close(&recovery.top);
	return recovery.status ? recovery.status : recovery.closed;
}
