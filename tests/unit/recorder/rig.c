// SPDX-License-Identifier: MIT
#include "unit/recorder/rig.h"

#include <stdlib.h>
#include <unistd.h>

#include "preload/area.h"
#include "preload/launch.h"
#include "preload/lookup.h"
#include "segment/place.h"

static const char *config_text;
static char directory[] = "/tmp/recorder.XXXXXX";
static struct error rig_error;

static void must(bool succeeded)
{
	if (succeeded)
		return;
	fprintf(stderr, "# the rig failed: %s\n", rig_error.text);
	abort();
}

/* The rig is the process's surroundings. */
bool lookup_is_second_copy(void)
{
	return false;
}

void launch_read_config(struct config *config)
{
	FILE *file = fmemopen((char *)config_text, strlen(config_text), "r");

	must(file && !config_read_file(config, file, "rig", &rig_error));
	fclose(file);
}

bool launch_describe(struct segment_launch *launch)
{
	*launch = (struct segment_launch){ .pid = getpid(), .job = "1", .world = "rig" };
	return false;
}

void launch_settle_world(struct segment_launch *launch, uint32_t world_size)
{
}

void launch_add_texts(bool watched)
{
}

bool launch_deliver(const struct segment_copy *copy)
{
	return false;
}

/* The harness ends a test with _exit(), so the file goes now; growing then makes do without it. */
static void segment_remove(void)
{
	unlink(area_segment_path());
	rmdir(directory);
}

struct recorder *rig_start(const char *text)
{
	struct recorder *recorder;

	config_text = text;
	must(mkdtemp(directory) && !setenv(SEGMENT_DIRECTORY_VARIABLE, directory, 1));
	recorder = recorder_ready();
	must(recorder);
	segment_remove();
	process_watch_layer(VERNIER__LAYER__LAYER_MPI, (const char *[]){ "MPI_Send" }, 1);
	process_set_rank(RIG_RANK, SEGMENT_MAX_RANKS);
	return recorder;
}

const Vernier__Snapshot *rig_read(void)
{
	static struct arena arena;
	Vernier__Snapshot *snapshot;
	struct segment_copy copy;

	arena_free(&arena);
	must(!area_copy_segment(&copy));
	must(!segment_snapshot(&copy, "rig", &arena, &snapshot, &rig_error));
	free(copy.data);
	return snapshot;
}

struct message rig_message(Vernier__Op op, uint32_t peer, uint64_t bytes)
{
	return (struct message){
		.key = { .peer = peer,
			 .layer = VERNIER__LAYER__LAYER_MPI,
			 .op = op,
			 .direction = op == VERNIER__OP__OP_RECV ?
					      VERNIER__DIRECTION__DIRECTION_INBOUND :
					      VERNIER__DIRECTION__DIRECTION_OUTBOUND },
		.bytes = bytes,
	};
}

void rig_send(uint32_t peer, uint64_t bytes)
{
	struct message message = rig_message(VERNIER__OP__OP_SEND, peer, bytes);
	struct recorder *recorder = recorder_self;

	if (!recorder_mode(recorder))
		flow_send(recorder, recorder_flow(recorder, &message.key), message.key.layer,
			  bytes);
	else if ((recorder = recorder_ready()))
		recorder_message(recorder, &message);
	else
		process_drop(1);
}

void rig_begin(const char *name)
{
	pattern_begin(name, strlen(name));
}

struct bucket rig_total(const Vernier__Histogram *histogram)
{
	struct bucket total = { 0 };

	for (size_t i = 0; histogram && i < histogram->n_buckets; i++) {
		total.count += histogram->counts[i];
		total.sum += histogram->sums[i];
	}
	return total;
}

static bool pattern_is(const Vernier__Snapshot *snapshot, uint32_t pattern, const char *name)
{
	return pattern && !strcmp(snapshot->patterns[pattern - 1]->name, name);
}

struct bucket rig_sizes(const Vernier__Snapshot *snapshot, Vernier__Op op, uint32_t rank,
			const char *name)
{
	struct bucket total = { 0 };

	for (size_t i = 0; i < snapshot->n_series; i++) {
		const Vernier__Series *series = snapshot->series[i];
		const Vernier__Peer *peer = series->peer ? snapshot->peers[series->peer - 1] : NULL;

		if (series->op != op || (name && !pattern_is(snapshot, series->pattern, name)) ||
		    (rank != RIG_ALL && !(peer && peer->rank_known && peer->rank == rank)))
			continue;
		total.count += rig_total(series->sizes).count;
		total.sum += rig_total(series->sizes).sum;
	}
	return total;
}

const Vernier__PatternProfile *rig_profile(const Vernier__Snapshot *snapshot, const char *name)
{
	for (size_t i = 0; i < snapshot->n_pattern_profiles; i++)
		if (pattern_is(snapshot, snapshot->pattern_profiles[i]->pattern, name))
			return snapshot->pattern_profiles[i];
	return NULL;
}
