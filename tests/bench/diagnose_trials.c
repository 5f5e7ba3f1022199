// SPDX-License-Identifier: MIT
/*
 * diagnose_trials FABRIC [--seed N] [--trials N] [--healthy N]: how well lossy links are named,
 * beside voting. Exits with 1 if a target is missed. With --write, it prints one trial's
 * all-to-all evidence instead, and on stderr the bad links.
 */
#include <inttypes.h>

#include "ctl/fabric_options.h"
#include "unit/support/loss_trials.h"

#define TARGET 0.95

static const struct command_option option_seed = { "seed", 0, "N", "" };
static const struct command_option option_trials = { "trials", 0, "N", "" };
static const struct command_option option_healthy = { "healthy", 0, "N", "" };
static const struct command_option option_write = { "write", 0, NULL, "" };

static const struct row {
	const char *name;
	enum traffic_pattern pattern;
	bool shuffled;
} rows[] = {
	{ "all-to-all", PATTERN_ALL_TO_ALL, false }, { "halo", PATTERN_HALO, false },
	{ "halo, shuffled", PATTERN_HALO, true },    { "ring", PATTERN_RING, false },
	{ "ring, shuffled", PATTERN_RING, true },
};

static uint64_t number_or(const struct arguments *arguments, const struct command_option *option,
			  uint64_t otherwise)
{
	const char *text = arguments_value(arguments, option);

	return text ? strtoull(text, NULL, 10) : otherwise;
}

static struct trial_totals row_run(const struct row *row, const struct fabric *fabric,
				   uint64_t trials, bool healthy, uint64_t *seed)
{
	struct trial_totals totals = { 0 };
	struct traffic_plan plan = { 0 };

	for (uint64_t i = 0; i < trials; i++) {
		if (!i || row->shuffled) {
			plan_free(&plan);
			plan_build(&plan, fabric, row->pattern, row->shuffled ? seed : NULL);
		}
		plan_spoil(&plan, healthy ? 0 : 1 + i % TRIAL_MAX_BAD, seed);
		/* Every other healthy trial has the worst background that is allowed. */
		for (link_id link = 0; healthy && i % 2 && link < fabric->links.count; link++)
			plan.rates[link] = DIAGNOSIS_DEFAULT_BACKGROUND;
		plan_try(&plan, seed, &totals);
	}
	plan_free(&plan);
	return totals;
}

static bool run_trials(const struct fabric *fabric, uint64_t trials, uint64_t healthy,
		       uint64_t seed)
{
	bool all_met = true;

	printf("Seed %" PRIu64 "; %" PRIu64 " trials with bad links and %" PRIu64
	       " healthy ones in each row\n",
	       seed, trials, healthy);
	printf("%-15s %6s %6s %6s %8s | %9s %6s %8s\n", "Traffic", "F1", "found", "mixed",
	       "healthy", "voting F1", "found", "healthy");
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		struct trial_totals bad = row_run(row, fabric, trials, false, &seed);
		struct trial_totals good = row_run(row, fabric, healthy, true, &seed);
		bool met = row->pattern == PATTERN_RING ?
				   trial_recall(bad.inference) >= TARGET && !bad.mixed_suspects :
				   trial_f1(bad.inference) >= TARGET;

		met &= !good.suspects;
		printf("%-15s %6.3f %6.3f %6" PRIu64 " %8" PRIu64 " | %9.3f %6.3f %8" PRIu64
		       "  %s\n",
		       row->name, trial_f1(bad.inference), trial_recall(bad.inference),
		       bad.mixed_suspects, good.suspects, trial_f1(bad.voting),
		       trial_recall(bad.voting), good.voting.wrong, met ? "met" : "MISSED");
		fflush(stdout);
		all_met &= met;
	}
	return all_met;
}

static void write_trial(const struct fabric *fabric, uint64_t seed)
{
	struct traffic_plan plan;

	plan_build(&plan, fabric, PATTERN_ALL_TO_ALL, NULL);
	plan_spoil(&plan, TRIAL_MAX_BAD, &seed);
	plan_send(&plan, TRIAL_ROUND_TRIPS, &seed);
	puts("src,dst,sent,failed");
	vector_for_each(pair, &plan.evidence.observations)
		printf("%s,%s,%" PRIu64 ",%" PRIu64 "\n", fabric_owner(fabric, pair->source)->host,
		       fabric_owner(fabric, pair->destination)->host, pair->sent, pair->failed);
	vector_for_each(link, &plan.used)
		if (plan_is_bad(&plan, *link))
			fprintf(stderr, "%s\n", link_string(fabric, *link));
	plan_free(&plan);
}

int main(int argc, char **argv)
{
	static const struct command_option *const options[OPTIONS_MAX] = {
		FABRIC_OPTIONS, &option_seed, &option_trials, &option_healthy, &option_write
	};
	struct arguments arguments;
	struct fabric fabric;
	struct error error;
	bool met = true;
	uint64_t seed;

	if (arguments_parse(&arguments, options, argc - 1, argv + 1, &error) ||
	    fabric_options_load(&arguments, &fabric, &error)) {
		fprintf(stderr, "diagnose_trials: %s\n", error.text);
		return 2;
	}
	seed = number_or(&arguments, &option_seed, clock_ns(CLOCK_REALTIME));
	if (arguments_value(&arguments, &option_write))
		write_trial(&fabric, seed);
	else
		met = run_trials(&fabric, number_or(&arguments, &option_trials, 1000),
				 number_or(&arguments, &option_healthy, 1000), seed);
	fabric_free(&fabric);
	return !met;
}
