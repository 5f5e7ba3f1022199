// SPDX-License-Identifier: MIT
/*
 * The daemon's drain and fold beside a bare loop, on the same ring and messages.
 *
 * The bare loop finds each message's key in a hash table and adds 1 to a counter
 * for its size: no sums, no jobs, no accounting. The ring is refilled between
 * timings, so only draining is timed. The two take turns, and medians are shown.
 */
#include <stdio.h>
#include <vernier/ring.h>

#include "daemon/fold.h"
#include "daemon/verbs.h"
#include "unit/support/random.h"

#define RING_RECORDS 16384
#define TRIALS 7
#define MESSAGES_PER_TRIAL (512 * RING_RECORDS)
#define KEYS_PER_JOB 16384
#define TARGET 0.5

struct bare_entry {
	uint64_t key;
	uint64_t counts[33];
};

struct bench {
	uint64_t keys;
	struct vernier_ring_end writer;
	struct vernier_ring_end reader;
	struct bare_entry *bare;
	uint64_t bare_mask;
	struct monitor monitor;
};

static void bare_deliver(void *context, const void *records, size_t count)
{
	const struct vernier_message *message = records;
	const struct bench *bench = context;
	struct bare_entry *table = bench->bare;
	uint64_t mask = bench->bare_mask;

	for (; count--; message++) {
		uint64_t key = message->qp_id << 3 | message->op;
		uint64_t slot = map_mix(0, key) & mask;

		while (table[slot].key != key && table[slot].key)
			slot = (slot + 1) & mask;
		table[slot].key = key;
		table[slot].counts[63 - __builtin_clzll((uint64_t)message->bytes << 1 | 1)]++;
	}
}

static void fold_deliver(void *context, const void *records, size_t count)
{
	struct bench *bench = context;

	fold_messages(&bench->monitor.feeds[FEED_MODULE], records, count);
}

/* Keys at random, and sizes from 64 bytes to 8 KiB. */
static void ring_fill(struct bench *bench, uint64_t *seed)
{
	struct vernier_message *message;

	while ((message = vernier_ring_reserve(&bench->writer))) {
		uint64_t random = random_next(seed);

		*message = (struct vernier_message){
			.qp_id = 1 + ((random >> 32) * bench->keys >> 32),
			.op = VERNIER_OP_SEND,
			.bytes = 64U << (random & 7),
		};
		vernier_ring_commit(&bench->writer);
	}
}

/* Millions of messages a second. */
static double trial_run(struct bench *bench, bool fold, uint64_t seed)
{
	uint64_t spent_ns = 0;

	for (uint64_t done = 0; done < MESSAGES_PER_TRIAL; done += RING_RECORDS) {
		uint64_t start_ns;

		ring_fill(bench, &seed);
		start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		vernier_ring_drain(&bench->reader, vernier_ring_mark(&bench->reader),
				   fold ? fold_deliver : bare_deliver, bench);
		if (fold)
			monitor_round(&bench->monitor);
		spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	}
	return 1e3 * MESSAGES_PER_TRIAL / (double)spent_ns;
}

static void queue_pairs_make(struct bench *bench)
{
	struct vernier_event event = {
		.type = VERNIER_EVENT_QP_NEW,
		.flags = VERNIER_EVENT_HAS_OWNER | VERNIER_EVENT_HAS_REMOTE_QP |
			 VERNIER_EVENT_COUNTING,
		.time_ns = bench->monitor.now_ns,
		.device = "bench",
		.qp_type = QP_TYPE_RC,
	};

	for (uint32_t key = 1; key <= bench->keys; key++) {
		event.qp_id = event.qp_number = event.remote_qp_number = key;
		event.pid = 100 + key / KEYS_PER_JOB;
		monitor_take_event(&bench->monitor, FEED_MODULE, &event);
	}
}

static int rate_compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double rates[TRIALS])
{
	qsort(rates, TRIALS, sizeof(*rates), rate_compare);
	return rates[TRIALS / 2];
}

static int bench_run(struct bench *bench, const struct config *config)
{
	const uint64_t expected = (uint64_t)(TRIALS + 2) * MESSAGES_PER_TRIAL;
	double bare[TRIALS], fold[TRIALS], ratio;

	monitor_init(&bench->monitor, config, "/nonexistent", NULL);
	queue_pairs_make(bench);
	/* Two turns each are not kept: they make the tables and touch their pages. */
	for (int trial = -2; trial < TRIALS; trial++) {
		bare[trial < 0 ? 0 : trial] = trial_run(bench, false, 1000 + trial);
		fold[trial < 0 ? 0 : trial] = trial_run(bench, true, 1000 + trial);
	}
	if (bench->monitor.feeds[FEED_MODULE].folded != expected) {
		fprintf(stderr, "fold: not every message was folded\n");
		return 1;
	}
	ratio = median(fold) / median(bare);
	printf("%7lu keys: bare %.1f M/s, drain and fold %.1f M/s, ratio %.2f (target %.2f: %s)\n",
	       bench->keys, median(bare), median(fold), ratio, TARGET,
	       ratio >= TARGET ? "met" : "MISSED");
	return 0;
}

int main(void)
{
	static struct bench benches[] = { { .keys = 1000 }, { .keys = 1000000 } };
	static struct config config;
	struct error error;
	int status = 0;

	if (config_read(&config, "/dev/null", &error)) {
		fprintf(stderr, "fold: %s\n", error.text);
		return 1;
	}
	for (struct bench *bench = benches; bench < benches + ARRAY_SIZE(benches); bench++) {
		size_t slots = 4UL << (63 - __builtin_clzll(bench->keys));

		bench->bare = calloc(slots, sizeof(*bench->bare));
		bench->bare_mask = slots - 1;
		bench->writer = bench->reader = (struct vernier_ring_end){
			calloc(1, vernier_ring_bytes(RING_RECORDS, sizeof(struct vernier_message))),
			RING_RECORDS, sizeof(struct vernier_message), 0
		};
		status |= !bench->bare || !bench->reader.shared || bench_run(bench, &config);
		free(bench->bare);
		free(bench->reader.shared);
	}
	return status;
}
