/* SPDX-License-Identifier: MIT */
/*
 * How well a set of bad parts explains the observations. A bad part fails each crossing with a
 * probability of its own, its rate; every cable adds a background. Logarithms are natural.
 */
#ifndef FABRIC_LIKELIHOOD_H
#define FABRIC_LIKELIHOOD_H

#include "fabric/crossings.h"

#define RATE_MAX 0.9999

/* What the bad parts do to one path. Each is a sum over them; a hazard is -log(survival). */
struct burden {
	double hazard; /* of those that it surely crosses, and of the background */
	double spread; /* the mean hazard of those that only some paths of its set cross */
	double log_miss; /* of the share of the set that avoids all of those */
	double twice; /* the share of the set that crosses one of those both ways */
};

/* An observation as attempts and failures, whatever was measured. */
struct trial {
	float tried; /* 0 leaves it out */
	float failed;
	float stray; /* the log-likelihood that it has a cause of its own, with the prior */
	float perfect; /* the most that "fit" could be */
	double fit; /* the log-likelihood under "burden" */
	struct burden burden;
};

struct pool {
	double tried; /* for an element: crossings */
	double failed;
	double expected;
};

/* Sums over trials, from which to guess what a part could gain without visiting them. */
struct excess {
	struct pool plain;
	struct pool scaled; /* as if no bad part were in the way, so that none masks another */
	double headroom;
};

struct likelihood {
	struct crossings *crossings;
	double background; /* the hazard of one cable */
	double min_rate;
	double widespread; /* the rate of the whole fabric, where that is among the bad parts */
	double stray_cost; /* -log of the prior that a path has a cause of its own */
	/* Packets spread over a set of paths. Otherwise an observation may also keep to one. */
	bool sprayed;
	struct trial *trials; /* by observation */
	struct excess *legs;
};

struct fit {
	double rate;
	double gain; /* the log of the Bayes factor; -INFINITY where the part explains nothing */
	uint64_t support; /* equal for parts that the same trials cross */
};

/* Set "crossings" first. Returns 0 or -ENOMEM; free it either way. */
int likelihood_init(struct likelihood *likelihood);
void likelihood_free(struct likelihood *likelihood);

/* Forget every trial and bad part. Set the parameters, then the trials. */
void likelihood_reset(struct likelihood *likelihood);
void likelihood_set_trial(struct likelihood *likelihood, uint32_t observation, double tried,
			  double failed);

/* The likeliest rate of @culprit, were it added to the bad parts. */
struct fit likelihood_fit(struct likelihood *likelihood, struct culprit culprit, bool exactly);

/* Add @culprit to the bad parts, or with a @sign of -1 take it out again. */
void likelihood_apply(struct likelihood *likelihood, struct culprit culprit, double rate, int sign);

/* Of all the trials, given the bad parts. */
double likelihood_total(const struct likelihood *likelihood);

struct excess likelihood_excess(const struct likelihood *likelihood, uint32_t element);
struct excess excess_sum(struct excess a, struct excess b);

/* Seldom less than the gain that likelihood_fit() would find; 0 for a part not worth fitting. */
double likelihood_promise(const struct likelihood *likelihood, struct culprit culprit,
			  struct excess excess);

/* Whether the trial failed more than the bad parts explain. */
bool likelihood_is_stray(const struct likelihood *likelihood, uint32_t observation);

#endif
