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
		fit = log_sum(fit + log(MANY_FLOWS), pinned_fit(trial, burden) + log(1 - MANY_FLOWS));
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
		burden.log_miss += sign * log(crossing->miss);
		burden.twice += sign * twice;
	}
	return burden;
}

static double trial_expected(const struct trial *trial)
{
	return trial->tried * rate_of(trial->burden.hazard + trial->burden.spread);
}

static void excess_add(struct excess *sum, struct excess more, int sign)
{
	sum->failed += sign * more.failed;
	sum->expected += sign * more.expected;
	sum->scaled_failed += sign * more.scaled_failed;
	sum->scaled_expected += sign * more.scaled_expected;
	sum->headroom += sign * more.headroom;
}

static void likelihood_count(struct likelihood *likelihood, uint32_t observation, int sign)
{
	const struct trip *trip = &likelihood->crossings->trips[observation];
	const struct trial *trial = &likelihood->trials[observation];
	double expected = trial_expected(trial);
	double healthy = trial->tried * rate_of(likelihood->background * trip->length);
	struct excess excess = { trial->failed, expected, trial->failed * healthy / expected,
				 healthy, trial->failed > expected ? trial->perfect - trial->fit : 0 };

	for (int i = 0; i < TRIP_LEGS; i++)
		excess_add(&likelihood->legs[trip->legs[i]], excess, sign);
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

	crossings_find(likelihood->crossings, culprit);
	crossings_for_each(crossing, likelihood->crossings) {
		struct trial *trial = &likelihood->trials[crossing->observation];

		if (!trial->tried)
			continue;
		likelihood_count(likelihood, crossing->observation, -1);
		trial->burden = burden_add(trial->burden, crossing, rate, hazard, sign);
		trial->fit = trial_fit(trial, trial->burden, likelihood->sprayed);
		likelihood_count(likelihood, crossing->observation, 1);
	}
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
	crossings_for_each(crossing, climb->likelihood->crossings) {
		const struct trial *trial = &climb->likelihood->trials[crossing->observation];

		if (trial->tried)
			gain += trial_fit(trial, burden_add(trial->burden, crossing, rate, hazard, 1),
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
	struct climb climb = { likelihood, likelihood->min_rate, 0, -INFINITY };
	double excess = 0, exposure = 0, bad_exposure = 0, width, range;
	struct fit fit = { .gain = -INFINITY };

	crossings_find(likelihood->crossings, culprit);
	crossings_for_each(crossing, likelihood->crossings) {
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
	if (culprit.elements[0] == likelihood->crossings->whole)
		climb.min_rate = fmin(likelihood->background, climb.min_rate);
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

	for (uint32_t i = 0; i < uses.count; i++)
		excess_add(&sum, likelihood->legs[crossings->uses[uses.first + i].id], 1);
	return sum;
}

struct excess excess_sum(struct excess a, struct excess b)
{
	excess_add(&a, b, 1);
	return a;
}

static double poisson_gain(double count, double expected)
{
	expected = fmax(expected, NEGLIGIBLE * NEGLIGIBLE);
	return count > expected ? count * log(count / expected) - count + expected : 0;
}

double excess_promise(struct excess excess)
{
	double pooled = fmax(poisson_gain(excess.failed, excess.expected),
			     poisson_gain(excess.scaled_failed, excess.scaled_expected));

	/* Pooling understates the gain where paths differ, hence the margin. */
	return fmin(excess.headroom, 2 * pooled);
}

bool likelihood_is_stray(const struct likelihood *likelihood, uint32_t observation)
{
	const struct trial *trial = &likelihood->trials[observation];

	return trial->failed > trial_expected(trial) && trial->fit - trial->stray < M_LN2;
}
