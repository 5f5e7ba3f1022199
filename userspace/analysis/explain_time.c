// SPDX-License-Identifier: MIT
/* Where the ranks' time went: into blocking calls, or into their own work. */
#include <errno.h>

#include "analysis/explain.h"

/* A difference matters from this share of the job's time. */
#define NOTABLE 0.1
/* A straggler works this many times as long as the median rank. */
#define STRAGGLER 1.3
/* Traffic is the same as the baseline's within this factor. */
#define SAME_TRAFFIC 1.2

struct rank_time {
	party_id party;
	name_id host;
	uint64_t work_ns;
};

/* All zero where no call was timed. */
struct times {
	VECTOR(struct rank_time) ranks; /* by work */
	uint64_t elapsed_ns; /* the longest */
	uint64_t work_ns; /* the median */
	uint64_t calls_ns; /* the least: the others' also hold their waiting for this rank */
	size_t stragglers; /* the last of "ranks" */
};

static int rank_time_compare(const void *left, const void *right, void *unused)
{
	const struct rank_time *a = left, *b = right;

	return compare_u64(a->work_ns, b->work_ns) ?: compare_u64(b->party, a->party);
}

static bool is_notably_more(uint64_t ns, uint64_t usual_ns, uint64_t elapsed_ns)
{
	return (double)ns > (double)usual_ns + NOTABLE * (double)elapsed_ns;
}

static int times_build(struct times *times, const struct summary *summary)
{
	const struct layer_spent *spent = &summary->traffic.layers[VERNIER__LAYER__LAYER_MPI].spent;

	if (!spent->parties.count)
		spent = &summary->traffic.layers[VERNIER__LAYER__LAYER_SHMEM].spent;
	vector_for_each(entry, &spent->parties) {
		uint64_t calls_ns = min_u64(entry->spent.communication_ns, entry->spent.elapsed_ns);
		struct rank_time rank = { entry->party,
					  summary->catalog.parties.items[entry->party].host,
					  entry->spent.elapsed_ns - calls_ns };

		times->elapsed_ns = max_u64(times->elapsed_ns, entry->spent.elapsed_ns);
		times->calls_ns = times->ranks.count ? min_u64(times->calls_ns, calls_ns) :
						       calls_ns;
		if (vector_push(&times->ranks, rank))
			return -ENOMEM;
	}
	if (!times->ranks.count)
		return 0;
	vector_sort(&times->ranks, rank_time_compare, NULL);
	times->work_ns = times->ranks.items[(times->ranks.count - 1) / 2].work_ns;
	vector_for_each(rank, &times->ranks)
		times->stragglers +=
			(double)rank->work_ns > STRAGGLER * (double)times->work_ns &&
			is_notably_more(rank->work_ns, times->work_ns, times->elapsed_ns);
	return 0;
}

static uint64_t summary_bytes(const struct summary *summary)
{
	return summary->traffic.layers[traffic_main_layer(&summary->traffic)].total.sum;
}

static bool traffic_is_alike(const struct summary *summary, const struct summary *baseline)
{
	double bytes = (double)summary_bytes(summary), usual = (double)summary_bytes(baseline);

	return bytes <= SAME_TRAFFIC * usual && usual <= SAME_TRAFFIC * bytes;
}

/* A host is to blame where all of its ranks lag, and no other host's do. */
static void explain_stragglers(struct explanation *explanation, const struct times *times,
			       bool new_since_baseline, bool in_baseline)
{
	const struct rank_time *ranks = times->ranks.items, *worst = ranks + times->ranks.count - 1;
	size_t first = times->ranks.count - times->stragglers;
	bool whole_host = worst->host;

	for (size_t i = 0; i < times->ranks.count; i++)
		whole_host &= (ranks[i].host == worst->host) == (i >= first);
	/* With one rank on the host, only a baseline tells its work from the host's speed. */
	whole_host &= !in_baseline && (times->stragglers > 1 || new_since_baseline);
	explanation_add(explanation,
			(struct reason){ .kind = REASON_STRAGGLER,
					 .blame = whole_host ? BLAME_HOST : BLAME_APPLICATION,
					 .weight = in_baseline ? WEIGHT_HINT : WEIGHT_STRAGGLER,
					 .value = worst->work_ns,
					 .usual = times->work_ns,
					 .count = times->stragglers,
					 .party = worst->party,
					 .host = worst->host,
					 .in_baseline = in_baseline });
}

static void explain_difference(struct explanation *explanation, enum reason_kind kind,
			       enum blame blame, uint64_t value, uint64_t usual)
{
	explanation_add(explanation,
			(struct reason){ .kind = kind,
					 .blame = blame,
					 .weight = blame ? WEIGHT_BASELINE : WEIGHT_NONE,
					 .value = value,
					 .usual = usual });
}

static void explain_baseline(struct explanation *explanation, const struct summary *summary,
			     const struct summary *baseline, const struct times *times,
			     const struct times *usual)
{
	uint64_t duration_ns = summary_duration_ns(summary),
		 usual_ns = summary_duration_ns(baseline);
	bool one_host = summary->catalog.jobs.jobs.items[0].host_count < 2;
	double more_calls = (double)times->calls_ns - (double)usual->calls_ns;
	double more_work = (double)times->work_ns - (double)usual->work_ns;

	/* An imported matrix has no time. */
	if (!duration_ns || !usual_ns)
		return;
	explain_difference(explanation, REASON_DURATION, BLAME_UNKNOWN, duration_ns, usual_ns);
	if (!is_notably_more(duration_ns, usual_ns, usual_ns))
		return;
	if (!traffic_is_alike(summary, baseline)) {
		/* Less traffic in more time may be a job that was cut short. */
		if (summary_bytes(baseline) && summary_bytes(summary) > summary_bytes(baseline))
			explain_difference(explanation, REASON_MORE_TRAFFIC, BLAME_APPLICATION,
					   summary_bytes(summary), summary_bytes(baseline));
		return;
	}
	/* It must account for half of the time that was lost. */
	if (!times->ranks.count || !usual->ranks.count ||
	    2 * (more_calls > more_work ? more_calls : more_work) <
		    (double)(duration_ns - usual_ns))
		return;
	if (more_calls > more_work)
		explain_difference(explanation, REASON_SLOWER_CALLS,
				   one_host ? BLAME_HOST : BLAME_NETWORK, times->calls_ns,
				   usual->calls_ns);
	else
		explain_difference(explanation, REASON_SLOWER_WORK, BLAME_APPLICATION,
				   times->work_ns, usual->work_ns);
}

/* Whether the slowest rank of the job lagged about as far in the baseline. */
static bool lagged_before(const struct summary *summary, const struct summary *baseline,
			  const struct times *times, const struct times *usual)
{
	const struct rank_time *worst = &times->ranks.items[times->ranks.count - 1];
	uint32_t rank = summary->catalog.parties.items[worst->party].number;

	for (size_t i = usual->ranks.count - usual->stragglers; i < usual->ranks.count; i++)
		if (baseline->catalog.parties.items[usual->ranks.items[i].party].number == rank)
			return (double)worst->work_ns <
			       STRAGGLER * (double)usual->ranks.items[i].work_ns;
	return false;
}

int explain_times(struct explanation *explanation, const struct summary *summary,
		  const struct summary *baseline, bool *network_matters)
{
	struct times times = { 0 }, usual = { 0 };
	int status = times_build(&times, summary);

	if (!status && baseline)
		status = times_build(&usual, baseline);
	explanation->has_call_times = times.ranks.count;
	*network_matters = !times.ranks.count ||
			   is_notably_more(times.calls_ns, 0, times.elapsed_ns);
	if (!status && times.stragglers)
		explain_stragglers(explanation, &times,
				   baseline && usual.ranks.count && !usual.stragglers &&
					   traffic_is_alike(summary, baseline),
				   baseline && lagged_before(summary, baseline, &times, &usual));
	if (!status && baseline)
		explain_baseline(explanation, summary, baseline, &times, &usual);
	vector_free(&times.ranks);
	vector_free(&usual.ranks);
	return status;
}
