// SPDX-License-Identifier: MIT
#include "daemon/ledger.h"

#include <errno.h>
#include <pthread.h>

#include "core/map.h"
#include "core/util.h"

#define UNSCRAPED_FACTOR 10
#define UNSCRAPED_MIN_NS (600 * NS_PER_SECOND)

struct entry {
	struct ledger_row row;
	uint32_t uid;
	struct dump *dump; /* NULL once it has outgrown its bound: part of a job would mislead */
	size_t bytes;
	uint64_t seen_ns;
	unsigned int scrapes; /* since it ended */
};

struct ledger {
	pthread_mutex_t lock;
	VECTOR(struct entry) entries;
	size_t max_jobs;
	uint64_t linger_ns;
	size_t bytes;
	uint64_t versions;
	uint64_t omissions;
};

struct ledger *ledger_open(size_t max_jobs, uint64_t linger_ns)
{
	struct ledger *ledger = malloc(sizeof(*ledger));

	if (ledger)
		*ledger = (struct ledger){ .lock = PTHREAD_MUTEX_INITIALIZER,
					   .max_jobs = max_jobs,
					   .linger_ns = linger_ns };
	return ledger;
}

void ledger_close(struct ledger *ledger)
{
	vector_for_each(entry, &ledger->entries)
		dump_free(entry->dump);
	vector_free(&ledger->entries);
	free(ledger);
}

/* All that the labels tell apart: a requeued job goes on with the same series. */
static uint64_t job_key(const Vernier__Job *job)
{
	return map_hash_bytes(job->uid, job->id, strlen(job->id));
}

static struct entry *entry_find(struct ledger *ledger, uint64_t key)
{
	vector_for_each(entry, &ledger->entries)
		if (entry->row.key == key)
			return entry;
	return NULL;
}

static void entry_empty(struct ledger *ledger, struct entry *entry)
{
	ledger->bytes -= entry->bytes;
	dump_free(entry->dump);
	entry->dump = NULL;
	entry->bytes = 0;
}

static void entry_remove(struct ledger *ledger, struct entry *entry)
{
	entry_empty(ledger, entry);
	vector_remove(&ledger->entries, entry - ledger->entries.items);
}

static void ledger_expire(struct ledger *ledger, uint64_t now_ns)
{
	uint64_t unscraped_ns = max_u64(UNSCRAPED_FACTOR * ledger->linger_ns, UNSCRAPED_MIN_NS);

	for (size_t i = ledger->entries.count; i--;) {
		struct entry *entry = &ledger->entries.items[i];
		bool scraped = entry->scrapes > LEDGER_SCRAPES_AFTER_END;

		if (!entry->row.running &&
		    now_ns >= entry->seen_ns + (scraped ? ledger->linger_ns : unscraped_ns))
			entry_remove(ledger, entry);
	}
}

static size_t user_count_jobs(const struct ledger *ledger, uint32_t uid)
{
	size_t count = 0;

	vector_for_each(entry, &ledger->entries)
		count += entry->uid == uid;
	return count;
}

/*
 * The first to go is a job whose end has been scraped; then one of the user who has the most, so
 * that nobody crowds the others out. A running one gives way only to a user who has far fewer.
 */
static bool ledger_make_room(struct ledger *ledger, uint32_t uid)
{
	const size_t own = user_count_jobs(ledger, uid);
	struct entry *victim = NULL;
	uint64_t worst = 0;

	vector_for_each(entry, &ledger->entries) {
		size_t jobs = entry->scrapes ? ledger->max_jobs + 1 :
					       user_count_jobs(ledger, entry->uid);
		uint64_t rank = 2 * jobs + !entry->row.running;

		if (jobs < own + (entry->row.running ? 2 : 0))
			continue;
		if (!victim || rank > worst ||
		    (rank == worst && entry->seen_ns < victim->seen_ns)) {
			victim = entry;
			worst = rank;
		}
	}
	ledger->omissions += !victim || !victim->scrapes;
	if (victim)
		entry_remove(ledger, victim);
	return victim;
}

static struct entry *entry_get(struct ledger *ledger, const Vernier__Job *job)
{
	struct entry *entry = entry_find(ledger, job_key(job));
	struct entry added = { .row.key = job_key(job), .uid = job->uid };

	if (entry ||
	    (ledger->entries.count >= ledger->max_jobs && !ledger_make_room(ledger, job->uid)))
		return entry;
	added.dump = dump_new();
	if (!added.dump || vector_push(&ledger->entries, added)) {
		dump_free(added.dump);
		ledger->omissions++;
		return NULL;
	}
	dump_allow_unequal_edges(added.dump);
	return &ledger->entries.items[ledger->entries.count - 1];
}

static void ledger_trim(struct ledger *ledger)
{
	while (ledger->bytes > LEDGER_MAX_BYTES) {
		struct entry *largest = ledger->entries.items;

		vector_for_each(entry, &ledger->entries)
			largest = entry->bytes > largest->bytes ? entry : largest;
		entry_empty(ledger, largest);
		ledger->omissions++;
	}
}

static void entry_take(struct ledger *ledger, struct entry *entry, const struct dump *dump,
		       size_t index)
{
	if (!entry->dump)
		return;
	if (dump_merge_stream(entry->dump, dump, index, NULL) ||
	    dump_size(entry->dump) > LEDGER_MAX_JOB_BYTES) {
		entry_empty(ledger, entry);
		ledger->omissions++;
		return;
	}
	ledger->bytes += dump_size(entry->dump) - entry->bytes;
	entry->bytes = dump_size(entry->dump);
	entry->row.version = ++ledger->versions;
	ledger_trim(ledger);
}

void ledger_note(struct ledger *ledger, const struct dump *dump, uint64_t now_ns)
{
	pthread_mutex_lock(&ledger->lock);
	ledger_expire(ledger, now_ns);
	for (size_t i = 0; i < dump_stream_count(dump); i++) {
		const Vernier__Header *header = dump_header(dump, i);
		struct entry *entry = entry_get(ledger, header->job);

		if (!entry)
			continue;
		entry->seen_ns = now_ns;
		entry->scrapes = 0;
		entry->row.running = header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;
		entry_take(ledger, entry, dump, i);
	}
	pthread_mutex_unlock(&ledger->lock);
}

int ledger_scrape(struct ledger *ledger, const struct dump *headers, uint64_t now_ns,
		  ledger_rows *rows)
{
	int status = 0;

	pthread_mutex_lock(&ledger->lock);
	vector_for_each(entry, &ledger->entries) {
		entry->row.running = false;
		entry->scrapes++;
	}
	for (size_t i = 0; i < dump_stream_count(headers); i++) {
		const Vernier__Header *header = dump_header(headers, i);
		struct entry *entry = entry_find(ledger, job_key(header->job));

		if (!entry || header->state != VERNIER__STREAM_STATE__STREAM_STATE_RUNNING)
			continue;
		entry->row.running = true;
		entry->seen_ns = now_ns;
		entry->scrapes = 0;
	}
	ledger_expire(ledger, now_ns);
	vector_for_each(entry, &ledger->entries)
		if (entry->dump)
			status = status ?: vector_push(rows, entry->row);
	pthread_mutex_unlock(&ledger->lock);
	return status;
}

struct dump *ledger_copy(struct ledger *ledger, uint64_t key)
{
	struct dump *copy = dump_new();
	const struct entry *entry;
	bool copied;

	if (!copy)
		return NULL;
	dump_allow_unequal_edges(copy);
	pthread_mutex_lock(&ledger->lock);
	entry = entry_find(ledger, key);
	copied = entry && entry->dump && !dump_merge(copy, entry->dump, NULL);
	pthread_mutex_unlock(&ledger->lock);
	if (copied)
		return copy;
	dump_free(copy);
	return NULL;
}

uint64_t ledger_omissions(struct ledger *ledger)
{
	uint64_t omissions;

	pthread_mutex_lock(&ledger->lock);
	omissions = ledger->omissions;
	pthread_mutex_unlock(&ledger->lock);
	return omissions;
}
