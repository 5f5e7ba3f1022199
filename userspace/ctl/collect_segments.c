// SPDX-License-Identifier: MIT
#include "ctl/collect_segments.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/collect_rights.h"
#include "ctl/command.h"
#include "identity/identity_parts.h"
#include "segment/output.h"
#include "segment/place.h"
#include "segment/snapshot.h"

struct found {
	const char *path;
	struct segment_copy copy;
	const char *output;
	bool watched; /* the daemon has yet to read it, and removes it then */
};

struct ended_segment {
	uint64_t key; /* a digest of its path: names are random, while inodes come round again */
};

static struct owned_path *owned_paths_add(owned_paths *paths, const char *path, uid_t uid)
{
	struct owned_path added = { strdup(path), uid, 0 };

	if (added.path && !vector_push(paths, added))
		return &paths->items[paths->count - 1];
	free(added.path);
	return NULL;
}

struct owned_path *owned_paths_find(owned_paths *paths, const char *path, uid_t uid)
{
	vector_for_each(known, paths)
		if (known->uid == uid && !strcmp(known->path, path))
			return known;
	return owned_paths_add(paths, path, uid);
}

static void owned_paths_free(owned_paths *paths)
{
	vector_for_each(entry, paths)
		free(entry->path);
	vector_free(paths);
}

/* As its owner, who may have put a link in the place of a directory above it. */
static void segment_remove(const char *path, uid_t uid)
{
	struct error error;
	int status = rights_assume(uid, &error);

	if (!status && unlink(path) && errno != ENOENT)
		status = error_system(&error, -errno, "%s: cannot remove", path);
	rights_resume();
	if (status)
		command_message("warning: %s", error.text);
}

static int found_deliver(const struct found *found, const Vernier__Snapshot *snapshot,
			 struct error *error)
{
	int status = rights_assume(found->copy.uid, error);
	char marker[PATH_MAX];

	/* The daemon keeps a segment that is delivered, and the first reading dated its death. */
	if (!status && !(found->watched && output_has(found->output, snapshot)))
		status = output_write(found->output, snapshot, error);
	if (!status && snapshot->n_processes) {
		output_marker_path(marker, found->output, snapshot->header->host,
				   snapshot->processes[0]->pid);
		unlink(marker);
	}
	rights_resume();
	return status;
}

static int gathering_keep(struct gathering *gathering, const struct found *found,
			  const Vernier__Snapshot *snapshot, struct error *error)
{
	int status;

	gathering->rest = gathering->rest ?: dump_new();
	status = gathering->rest ? dump_add(gathering->rest, snapshot, error) :
				   error_no_memory(error);
	if (status || found->watched || found->copy.writer_alive)
		return status;
	if (!owned_paths_find(&gathering->rest_segments, found->path, found->copy.uid))
		return error_no_memory(error);
	return 0;
}

static int gathering_place(struct gathering *gathering, const struct found *found,
			   const Vernier__Snapshot *snapshot, struct error *error)
{
	struct owned_path *output;
	int status;

	if (!found->output || gathering->redirect || found->copy.writer_alive)
		return gathering_keep(gathering, found, snapshot, error);
	status = found_deliver(found, snapshot, error);
	/* The daemon keeps a segment for a while after its run has ended and cleared up. */
	if (status == -ENOENT && found->watched && !gathering->only_output) {
		gathering->watched_count++;
		return 0;
	}
	/* Under "run" the rank has said so itself, and the one dump may yet be written. */
	if (status && !gathering->only_output)
		command_message("warning: %s", error->text);
	if (status)
		return gathering_keep(gathering, found, snapshot, error);
	if (!found->watched)
		segment_remove(found->path, found->copy.uid);
	output = owned_paths_find(&gathering->outputs, found->output, found->copy.uid);
	if (!output)
		return error_no_memory(error);
	output->count++;
	return 0;
}

static int gathering_take(struct gathering *gathering, const struct found *found,
			  struct error *error)
{
	const struct segment_header *header = found->copy.data;
	bool delivered = header->state == SEGMENT_DELIVERED;
	Vernier__Snapshot *snapshot;
	struct arena arena = { 0 };
	int status;

	if (gathering->only_output &&
	    (!found->output || strcmp(found->output, gathering->only_output) != 0))
		return 0;
	if (found->copy.writer_alive) {
		gathering->live_count += !delivered;
		if (delivered || gathering->live != GATHER_LIVE_READ)
			return 0;
	} else if (found->watched && (delivered || !found->output) && !gathering->redirect) {
		gathering->watched_count++;
		return 0;
	} else if (delivered && !gathering->redirect) {
		segment_remove(found->path, found->copy.uid);
		return 0;
	}
	status = segment_snapshot(&found->copy, found->path, &arena, &snapshot, error);
	if (!status) {
		snapshot->header->job->cluster = (char *)gathering->cluster;
		status = gathering_place(gathering, found, snapshot, error);
	}
	arena_free(&arena);
	return status;
}

/* Whether none but its owner can have written the file, and so the path in it. */
static bool file_is_owners_word(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && !(file.st_mode & (S_IWGRP | S_IWOTH)) && file.st_nlink <= 1;
}

static int gathering_visit(void *context, int fd, const char *path)
{
	struct gathering *gathering = context;
	struct found found = { .path = path };
	uint64_t key = identity_hash(0, path);
	char directory[PATH_MAX];
	struct error error;
	int status;

	if (map_find(&gathering->ended, &key))
		return 0;
	if (gathering->live == GATHER_LIVE_COUNT_ALL && segment_writer_alive(fd)) {
		gathering->live_count++;
		return 0;
	}
	attribute_path(directory, "%s", path);
	found.watched = segment_directory_watched(dirname(directory));
	status = segment_copy_read(&found.copy, fd, path, &error);
	if (!status) {
		found.copy.found_late = !gathering->only_output;
		found.output = file_is_owners_word(fd) ? segment_output(&found.copy) : NULL;
		status = gathering_take(gathering, &found, &error);
	} else if (gathering->only_output) {
		/* Nothing says that it is of this run. */
		status = 0;
	}
	if (!found.copy.writer_alive)
		map_insert(&gathering->ended, &key, NULL);
	segment_copy_free(&found.copy);
	if (status) {
		command_message("%s; it stays where it is", error.text);
		gathering->failed_count++;
	}
	return 0;
}

int gathering_pass(struct gathering *gathering, struct error *error)
{
	if (!gathering->ended.key_size)
		gathering->ended = MAP_OF(struct ended_segment);
	gathering->live_count = gathering->watched_count = gathering->failed_count = 0;
	return segment_for_each(gathering_visit, gathering, error);
}

void gathering_release(struct gathering *gathering)
{
	vector_for_each(segment, &gathering->rest_segments)
		segment_remove(segment->path, segment->uid);
	owned_paths_free(&gathering->rest_segments);
}

void gathering_free(struct gathering *gathering)
{
	owned_paths_free(&gathering->outputs);
	owned_paths_free(&gathering->rest_segments);
	map_free(&gathering->ended);
	dump_free(gathering->rest);
	gathering->rest = NULL;
}
