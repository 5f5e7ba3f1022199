/* SPDX-License-Identifier: MIT */
/*
 * The likeliest set of bad parts: add the part that gains most over its prior until none does,
 * then put each in turn against its rivals, given the others, and a switch against a few links.
 */
#ifndef FABRIC_SEARCH_H
#define FABRIC_SEARCH_H

#include "fabric/likelihood.h"

#define SEARCH_MAX_PICKS 256

enum candidate_kind { CANDIDATE_LINK, CANDIDATE_CHANNEL, CANDIDATE_SWITCH, CANDIDATE_FABRIC };

struct candidate {
	enum candidate_kind kind;
	uint32_t id; /* the link, also of a channel, or the switch */
	struct culprit culprit;
	double cost; /* -log of its prior odds */
	double promise; /* the score that it is not expected to pass */
	double ceiling; /* its score when fewer parts were picked */
	struct fit fit;
};

/* The log of its posterior odds. */
static inline double candidate_score(const struct candidate *candidate)
{
	return candidate->fit.gain - candidate->cost;
}

struct pick {
	struct candidate best;
	VECTOR(struct candidate) rivals; /* all that come near it, itself too */
};

struct search {
	struct likelihood *likelihood;
	VECTOR(struct candidate) candidates;
	VECTOR(struct pick) picks;
	struct excess *excesses; /* by element */
	double link_cost;
};

/*
 * @favoured_links and @favoured_nodes mark the parts that there is other reason to suspect.
 * These return 0 or -ENOMEM; free @search either way.
 */
int search_init(struct search *search, struct likelihood *likelihood, const bool *favoured_links,
		const bool *favoured_nodes);

/* Fill "picks" anew from the likelihood's trials, and leave them applied there. */
int search_run(struct search *search);

/* The log of the picks' posterior, less a constant of the trials. */
double search_total(const struct search *search);

void search_free(struct search *search);

#endif
