// SPDX-License-Identifier: MIT
/*
 * The streams of one job go to the spool together: those that run in one checkpoint, and those
 * that end at about the same time in one dump. The last such dump takes the checkpoint's place.
 * A segment is given up only once the writer has stored its final stream.
 */
#include "daemon/library_parts.h"
#include "daemon/writer.h"

/* For the readings of a checkpoint, and for more processes to end. */
#define PATIENCE_NS (5 * NS_PER_SECOND)

struct bundle {
	struct owner owner; /* of its first segment */
	segment_list members;

	struct spool_bundle checkpoint;
	bool checkpoint_written;
	uint64_t checkpoint_due_ns;
	bool readings_asked;

	struct spool_bundle storing;
	size_t storing_count; /* of the members, those that are in the writer */
};

/* What a bundle's members are at one moment. */
struct census {
	size_t running; /* that have a stream */
	size_t ended; /* and are not in the writer */
	uint64_t first_end_ns;
};

static bool owners_share_job(const struct owner *a, const struct owner *b)
{
	return a->identity.uid == b->identity.uid && a->identity.restart == b->identity.restart &&
	       !strcmp(a->identity.job, b->identity.job) && !strcmp(a->scheduler, b->scheduler);
}

static struct bundle *bundle_get(struct library *library, const struct owner *owner)
{
	struct bundle *bundle;

	vector_for_each(known, &library->bundles)
		if (owners_share_job(&(*known)->owner, owner))
			return *known;
	bundle = calloc(1, sizeof(*bundle));
	if (!bundle || vector_push(&library->bundles, bundle)) {
		free(bundle);
		return NULL;
	}
	bundle->owner = *owner;
	return bundle;
}

bool bundle_join(struct library *library, struct segment *segment)
{
	struct bundle *bundle = bundle_get(library, &segment->owner);

	if (bundle && !vector_push(&bundle->members, segment))
		segment->bundle = bundle;
	return segment->bundle;
}

void bundle_leave(struct segment *segment)
{
	struct bundle *bundle = segment->bundle;

	for (size_t i = bundle ? bundle->members.count : 0; i-- > 0;)
		if (bundle->members.items[i] == segment) {
			vector_remove(&bundle->members, i);
			return;
		}
}

static struct census bundle_census(const struct bundle *bundle)
{
	struct census census = { .first_end_ns = UINT64_MAX };

	vector_for_each(member, &bundle->members) {
		const struct segment *segment = *member;

		if (!segment->stream || segment->in_writer)
			continue;
		census.running += !segment->ended_ns;
		census.ended += segment->ended_ns != 0;
		if (segment->ended_ns)
			census.first_end_ns = min_u64(census.first_end_ns, segment->ended_ns);
	}
	return census;
}

enum choice { CHOOSE_RUNNING = 1, CHOOSE_ENDED = 2 };

static bool is_chosen(const struct segment *segment, unsigned int choice)
{
	return segment->stream && !segment->in_writer &&
	       choice & (segment->ended_ns ? CHOOSE_ENDED : CHOOSE_RUNNING);
}

/* The writer is reached under the streams' lock, since a daemon that gave up on us has none. */
static bool bundle_submit(struct library *library, const struct bundle *bundle,
			  const struct spool_bundle *name, unsigned int choice)
{
	struct dump *dump = dump_new();
	bool taken = dump;

	if (dump)
		dump_allow_unequal_edges(dump);
	vector_for_each(member, &bundle->members)
		if (taken && is_chosen(*member, choice))
			taken = !dump_merge(dump, (*member)->stream, NULL);
	pthread_mutex_lock(&library->streams_lock);
	taken = taken && library->writer && writer_submit_bundle(library->writer, dump, name);
	pthread_mutex_unlock(&library->streams_lock);
	if (!taken)
		dump_free(dump);
	return taken;
}

static bool writer_is_ready(struct library *library, const struct bundle *bundle)
{
	bool ready;

	pthread_mutex_lock(&library->streams_lock);
	ready = library->writer && writer_takes_bundle(library->writer, bundle->owner.identity.uid);
	pthread_mutex_unlock(&library->streams_lock);
	return ready;
}

static void finals_submit(struct library *library, struct bundle *bundle, unsigned int choice,
			  bool last)
{
	struct spool_bundle name = bundle->checkpoint;

	if (!last || !bundle->checkpoint_written)
		arc4random_buf(name.id, sizeof(name.id));
	name.final = true;
	if (!bundle_submit(library, bundle, &name, choice))
		return;
	bundle->storing = name;
	bundle->checkpoint_written &= !last;
	vector_for_each(member, &bundle->members)
		if (is_chosen(*member, choice)) {
			(*member)->in_writer = true;
			bundle->storing_count++;
		}
}

static void members_retire(struct library *library, struct bundle *bundle)
{
	bool stored;

	pthread_mutex_lock(&library->streams_lock);
	stored = bundle->storing_count && library->writer &&
		 !writer_holds(library->writer, &bundle->storing);
	pthread_mutex_unlock(&library->streams_lock);
	for (size_t i = bundle->members.count; i-- > 0;) {
		struct segment *segment = bundle->members.items[i];

		if (segment->in_writer ? stored : segment->ended_ns && !segment->stream)
			gatherer_retire(library, segment);
	}
	if (stored)
		bundle->storing_count = 0;
}

/* Ask for a fresh reading of each member, the first time. Returns whether all have been done. */
static bool readings_done(struct library *library, struct bundle *bundle)
{
	bool done = true;

	pthread_mutex_lock(&library->lock);
	vector_for_each(member, &bundle->members) {
		if (!bundle->readings_asked)
			(*member)->asked = TASK_READ;
		done &= (*member)->asked != TASK_READ;
	}
	library->work_waits |= !bundle->readings_asked;
	pthread_mutex_unlock(&library->lock);
	bundle->readings_asked = true;
	return done;
}

static void checkpoint_tick(struct library *library, struct bundle *bundle, uint64_t now_ns)
{
	if (!bundle->checkpoint_written && !bundle->readings_asked)
		bundle->checkpoint_due_ns = now_ns + LIBRARY_TICK_NS;
	/* The readings are asked for a tick ahead. Ticks come a little late, never early. */
	if (now_ns + LIBRARY_TICK_NS * 3 / 2 < bundle->checkpoint_due_ns)
		return;
	if (!readings_done(library, bundle) && now_ns < bundle->checkpoint_due_ns + PATIENCE_NS)
		return;
	if (!bundle->checkpoint_written)
		arc4random_buf(bundle->checkpoint.id, sizeof(bundle->checkpoint.id));
	if (!writer_is_ready(library, bundle) ||
	    !bundle_submit(library, bundle, &bundle->checkpoint, CHOOSE_RUNNING))
		return;
	bundle->checkpoint_written = true;
	bundle->readings_asked = false;
	bundle->checkpoint_due_ns = now_ns + library->gatherer_settings.checkpoint_interval_ns;
}

static void bundle_tick(struct library *library, struct bundle *bundle, uint64_t now_ns)
{
	struct census census;

	members_retire(library, bundle);
	census = bundle_census(bundle);
	if (census.ended && !bundle->storing_count &&
	    (!census.running || now_ns >= census.first_end_ns + PATIENCE_NS) &&
	    writer_is_ready(library, bundle))
		finals_submit(library, bundle, CHOOSE_ENDED, !census.running);
	if (census.running)
		checkpoint_tick(library, bundle, now_ns);
}

static void bundle_free(struct bundle *bundle)
{
	vector_free(&bundle->members);
	free(bundle);
}

void bundles_tick(struct library *library, uint64_t now_ns)
{
	for (size_t i = library->bundles.count; i-- > 0;) {
		struct bundle *bundle = library->bundles.items[i];

		bundle_tick(library, bundle, now_ns);
		if (bundle->members.count)
			continue;
		vector_remove(&library->bundles, i);
		bundle_free(bundle);
	}
}

void bundles_flush(struct library *library)
{
	vector_for_each(entry, &library->bundles) {
		struct bundle *bundle = *entry;
		struct census census = bundle_census(bundle);

		/* What the writer has no room for stays in its segment. A checkpoint must go. */
		if ((census.running || census.ended) &&
		    (bundle->checkpoint_written || writer_is_ready(library, bundle)))
			finals_submit(library, bundle, CHOOSE_RUNNING | CHOOSE_ENDED, true);
	}
}

void bundles_free(struct library *library)
{
	vector_for_each(bundle, &library->bundles)
		bundle_free(*bundle);
	vector_free(&library->bundles);
}
