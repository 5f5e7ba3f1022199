// SPDX-License-Identifier: MIT
#include "fabric/likelihood.h"

#include <errno.h>
#include <math.h>

/*
 * Real loss comes in bursts and depends on size and time, so a path's rate is never known to
 * better than about a fifth. A trial with more failures than this is scaled down to it.
 */
#define MOST_FAILURES 25.0

/* The beta distribution of the loss on a path that has a cause of its own. */
#define STRAY_ALPHA 0.2
#define STRAY_BETA 0.5

/* Where flows are hashed, the prior that an observation sums so many that it looks sprayed. */
#define MANY_FLOWS 0.2

/* Where all links lose, they do so unevenly: a bad one must add this many times their mean. */
#define ABOVE_WIDESPREAD 10

/*
 * Over thousands of paths, an error of a few percent in a known part's rate looks like another
 * part. So one is considered only if its paths fail this many times as often as expected.
 */
#define LEAST_EXCESS 1.2

#define NEGLIGIBLE 1e-9

static double log_sum(double a, double b)
{
	double larger = a > b ? a : b, distance = fabs(a - b);

	return distance < 16 ? larger + log1p(exp(-distance)) : larger;
}

static double log_beta(double a, double b)
{
	int sign;

	return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

static double hazard_of(double rate)
{
	return -log1p(-(rate < RATE_MAX ? rate : RATE_MAX));
}

static double rate_of(double hazard)
{
	return -expm1(-hazard);
}

static double binomial(const struct trial *trial, double hazard)
{
	double survived = -(trial->tried - trial->failed) * hazard;

	return trial->failed ? survived + trial->failed * log(rate_of(hazard)) : survived;
}

/* Its packets all took one path of the set, which meets a bad part never, once or twice. */
static double pinned_fit(const struct trial *trial, struct burden burden)
{
	double hit = rate_of(-burden.log_miss), twice = fmin(fmax(burden.twice, 0), hit);
	double mean = hit + twice, lost = rate_of(burden.spread);
	/* Of one crossing: the root of lost = mean * rate - twice * rate^2. */
	double rate = 2 * lost / (mean + sqrt(fmax(mean * mean - 4 * twice * lost, 0)));
	double hazard = hazard_of(rate);
	double fit = burden.log_miss + binomial(trial, burden.hazard);

	if (hit - twice > NEGLIGIBLE)
		fit = log_sum(fit, log(hit - twice) + binomial(trial, burden.hazard + hazard));
	if (twice > NEGLIGIBLE)
		fit = log_sum(fit, log(twice) + binomial(trial, burden.hazard + 2 * hazard));
	return fit;
}

static double trial_fit(const struct trial *trial, struct burden burden, bool sprayed)
{
	double fit = binomial(trial, burden.hazard + burden.spread);

	if (!sprayed && burden.log_miss < -NEGLIGIBLE && burden.spread > 0)
		fit = log_sum(fit + log(MANY_FLOWS),
			      pinned_fit(trial, burden) + log(1 - MANY_FLOWS));
	return log_sum(fit, trial->stray);
}

static struct burden burden_add(struct burden burden, const struct crossing *crossing, double rate,
				double hazard, int sign)
{
	burden.hazard += sign * hazard * crossing->sure;
	if (crossing->mean) {
		/* Exact for one crossing each way. */
		double twice = crossing->mean - (1 - (double)crossing->miss);

		burden.spread += sign * hazard_of(rate * (crossing->mean - twice * rate));
		burden.log_miss += sign * log((double)crossing->miss);
		burden.twice += sign * twice;
	}
	return burden;
}

static double trial_expected(const struct trial *trial)
{
	return trial->tried * rate_of(trial->burden.hazard + trial->burden.spread);
}

static void pool_add(struct pool *sum, struct pool more, double weight, double share)
{
	sum->tried += weight * share * more.tried;
	sum->failed += weight * more.failed;
	sum->expected += weight * more.expected;
}

static void excess_add(struct excess *sum, const struct excess *more, int sign, double share)
{
	pool_add(&sum->plain, more->plain, sign, share);
	pool_add(&sum->scaled, more->scaled, sign, share);
	sum->headroom += sign * more->headroom;
}

static void likelihood_count(struct likelihood *likelihood, uint32_t observation, int sign)
{
	const struct trip *trip = &likelihood->crossings->trips[observation];
	const struct trial *trial = &likelihood->trials[observation];
	double expected = trial_expected(trial);
	double healthy = trial->tried * rate_of(likelihood->background * trip->length);
	struct excess excess = { .plain = { trial->tried, trial->failed, expected } };

	pool_add(&excess.scaled, excess.plain, healthy / expected, 1);
	if (trial->failed > expected)
		excess.headroom = trial->perfect - trial->fit;
	for (int i = 0; i < TRIP_LEGS; i++)
		excess_add(&likelihood->legs[trip->legs[i]], &excess, sign, 1);
}

int likelihood_init(struct likelihood *likelihood)
{
	const struct crossings *crossings = likelihood->crossings;

	likelihood->trials =
		calloc(crossings->evidence->observations.count + 1, sizeof(struct trial));
	likelihood->legs = calloc(crossings->legs.count, sizeof(struct excess));
	return likelihood->trials && likelihood->legs ? 0 : -ENOMEM;
}

void likelihood_free(struct likelihood *likelihood)
{
	free(likelihood->trials);
	free(likelihood->legs);
}

void likelihood_reset(struct likelihood *likelihood)
{
	const struct crossings *crossings = likelihood->crossings;

	likelihood->widespread = 0;
	memset(likelihood->trials, 0,
	       crossings->evidence->observations.count * sizeof(struct trial));
	memset(likelihood->legs, 0, crossings->legs.count * sizeof(struct excess));
}

void likelihood_set_trial(struct likelihood *likelihood, uint32_t observation, double tried,
			  double failed)
{
	struct trial *trial = &likelihood->trials[observation];
	double scale = failed > MOST_FAILURES ? MOST_FAILURES / failed : 1;

	/* Past this, more clean round trips prove nothing and only cost precision. */
	trial->tried = (float)fmin(tried * scale, 1e9);
	trial->failed = (float)(failed * scale);
	trial->stray = (float)(log_beta(trial->failed + STRAY_ALPHA,
					trial->tried - trial->failed + STRAY_BETA) -
			       log_beta(STRAY_ALPHA, STRAY_BETA) - likelihood->stray_cost);
	trial->perfect = (float)binomial(trial, hazard_of(trial->failed / trial->tried));
	trial->burden.hazard =
		likelihood->background * likelihood->crossings->trips[observation].length;
	trial->fit = trial_fit(trial, trial->burden, likelihood->sprayed);
	likelihood_count(likelihood, observation, 1);
}

void likelihood_apply(struct likelihood *likelihood, struct culprit culprit, double rate, int sign)
{
	double hazard = hazard_of(rate);

	if (culprit.elements[0] == likelihood->crossings->whole)
		likelihood->widespread += sign * rate;
	crossings_find(likelihood->crossings, culprit);
	crossings_for_each(crossing, likelihood->crossings)
	{
		struct trial *trial = &likelihood->trials[crossing->observation];

		if (!trial->tried)
			continue;
		likelihood_count(likelihood, crossing->observation, -1);
		trial->burden = burden_add(trial->burden, crossing, rate, hazard, sign);
		trial->fit = trial_fit(trial, trial->burden, likelihood->sprayed);
		likelihood_count(likelihood, crossing->observation, 1);
	}
}

static double likelihood_min_rate(const struct likelihood *likelihood, struct culprit culprit)
{
	if (culprit.elements[0] == likelihood->crossings->whole)
		return likelihood->background;
	return fmax(likelihood->min_rate, fmin(ABOVE_WIDESPREAD * likelihood->widespread, 0.5));
}

/* The search for the best rate of the crossings that were last found. */
struct climb {
	const struct likelihood *likelihood;
	double min_rate;
	double rate;
	double gain;
};

static bool climb_try(struct climb *climb, double rate)
{
	double gain = 0, hazard;

	rate = fmin(fmax(rate, climb->min_rate), RATE_MAX);
	if (rate == climb->rate)
		return false;
	hazard = hazard_of(rate);
	crossings_for_each(crossing, climb->likelihood->crossings)
	{
		const struct trial *trial = &climb->likelihood->trials[crossing->observation];

		if (trial->tried)
			gain += trial_fit(trial,
					  burden_add(trial->burden, crossing, rate, hazard, 1),
					  climb->likelihood->sprayed) -
				trial->fit;
	}
	if (gain <= climb->gain)
		return false;
	climb->rate = rate;
	climb->gain = gain;
	return true;
}

static void climb_by(struct climb *climb, double step)
{
	if (!climb_try(climb, climb->rate * step))
		step = 1 / step;
	while (climb_try(climb, climb->rate * step))
		;
}

struct fit likelihood_fit(struct likelihood *likelihood, struct culprit culprit, bool exactly)
{
	struct climb climb = { likelihood, likelihood_min_rate(likelihood, culprit), 0, -INFINITY };
	double excess = 0, exposure = 0, bad_exposure = 0, width, range;
	struct fit fit = { .gain = -INFINITY };

	crossings_find(likelihood->crossings, culprit);
	crossings_for_each(crossing, likelihood->crossings)
	{
		const struct trial *trial = &likelihood->trials[crossing->observation];
		double crossed = trial->tried * (crossing->sure + crossing->mean);

		if (!trial->tried)
			continue;
		fit.support += map_mix(map_mix(1, crossing->observation), 0);
		exposure += crossed;
		if (!trial->failed || trial->failed <= trial_expected(trial))
			continue;
		excess += trial->failed - trial_expected(trial);
		/* One path of a set may have taken all the packets. */
		bad_exposure += trial->tried * fmaxf(crossing->sure, 1);
	}
	if (!excess)
		return fit;
	/* Strays give the likelihood several peaks: start from all trials, and from the bad. */
	climb_try(&climb, excess / exposure);
	climb_try(&climb, excess / bad_exposure);
	climb_by(&climb, 1.6);
	climb_by(&climb, 1.15);
	if (exactly) {
		climb_by(&climb, 1.04);
		climb_by(&climb, 1.01);
	}
	/* Laplace's approximation, over a prior that is uniform in the rate's logarithm. */
	range = -log(climb.min_rate);
	width = fmin(range, sqrt(2 * M_PI / excess));
	fit.rate = climb.rate;
	fit.gain = climb.gain + log(width / range);
	return fit;
}

double likelihood_total(const struct likelihood *likelihood)
{
	double total = 0;

	for (size_t i = 0; i < likelihood->crossings->evidence->observations.count; i++)
		total += likelihood->trials[i].fit;
	return total;
}

struct excess likelihood_excess(const struct likelihood *likelihood, uint32_t element)
{
	const struct crossings *crossings = likelihood->crossings;
	struct span uses = crossings->element_uses[element];
	struct excess sum = { 0 };

	for (uint32_t i = uses.first; i < uses.first + uses.count; i++)
		excess_add(&sum, &likelihood->legs[crossings->uses[i].id], 1,
			   crossings->uses[i].share);
	return sum;
}

struct excess excess_sum(struct excess a, struct excess b)
{
	excess_add(&a, &b, 1, 1);
	return a;
}

/* As one Poisson count. Pooling understates the gain where paths differ, hence the margins. */
static double pool_gain(struct pool pool, double min_rate)
{
	double expected = fmax(pool.expected, NEGLIGIBLE * NEGLIGIBLE);
	double added = fmax(pool.failed - expected, pool.tried * min_rate / 2);

	if (pool.failed <= LEAST_EXCESS * expected)
		return 0;
	return 2 * (pool.failed * log1p(added / expected) - added);
}

double likelihood_promise(const struct likelihood *likelihood, struct culprit culprit,
			  struct excess excess)
{
	double min_rate = likelihood_min_rate(likelihood, culprit);

	return fmin(excess.headroom,
		    fmax(pool_gain(excess.plain, min_rate), pool_gain(excess.scaled, min_rate)));
}

bool likelihood_is_stray(const struct likelihood *likelihood, uint32_t observation)
{
	const struct trial *trial = &likelihood->trials[observation];

	return trial->failed > trial_expected(trial) && trial->fit - trial->stray < M_LN2;
}
