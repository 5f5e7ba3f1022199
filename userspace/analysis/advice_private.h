/* SPDX-License-Identifier: MIT */
/* What the rules of advice work on. Functions that return a status give 0 or -ENOMEM. */
#ifndef ANALYSIS_ADVICE_PRIVATE_H
#define ANALYSIS_ADVICE_PRIVATE_H

#include "analysis/advice.h"

#define PEER_UNKNOWN UINT32_MAX
#define SCOPE_INSTANCES 4

/* One bucket of one pair. */
struct advice_cell {
	uint32_t rank; /* that made the calls */
	uint32_t peer;
	struct bucket amount;
	uint32_t top_bytes; /* the bucket's upper edge, as far as it fits */
	bool local; /* within a host */
	bool shared; /* the pair has messages of another size class too */
};

typedef VECTOR(struct advice_cell) advice_cells;

struct advice_world {
	uint32_t job;
	name_id name;
	uint32_t size;
	bool lacks_ranks;
	uint64_t elapsed_ns;
	VECTOR(uint32_t) ranks; /* that were recorded */
};

struct scope_key {
	uint32_t world; /* a position among the survey's */
	uint32_t layer;
	name_id pattern;
	uint32_t op;
};

/* The messages of one operation in one pattern, without those of the patterns within it. */
struct advice_scope {
	struct scope_key key;
	advice_cells cells; /* by rank and peer */
	bool lacks_peers;
	uint64_t instances; /* the most that a rank had */
	struct call_order order;
	advice_cells sample[SCOPE_INSTANCES]; /* a cell for each call */
	bool sample_cut;
	bool has_children; /* patterns are nested in it */
	bool collective; /* all of it was recognised as one */
};

struct advice_survey {
	struct advice *advice;
	VECTOR(struct advice_world) worlds;
	VECTOR(struct advice_scope) scopes; /* by key */
	struct map world_positions;
	struct map scope_positions;
	struct map hosts;
	struct patterns patterns;
	size_t sampled_steps;
	uint32_t *numbers; /* scratch: by rank, and all 0 between uses */
};

/* advice_survey.c. Free @survey even after a failure. */
int advice_survey_build(struct advice_survey *survey, struct advice *advice, struct error *error);
void advice_survey_free(struct advice_survey *survey);
struct advice_scope *survey_find_scope(const struct advice_survey *survey, struct scope_key key);
/* A position, or UINT32_MAX. */
uint32_t survey_find_world(const struct advice_survey *survey, uint32_t job, name_id name);
/* 0 where unknown. */
name_id survey_host(const struct advice_survey *survey, uint32_t world, uint32_t rank);
/* The end of the cells from @first on that have its rank and peer, and their sum. */
size_t cells_pair(const advice_cells *cells, size_t first, struct bucket *amount);

/* advice_sample.c: take in one rank's sample of the pattern of @scope. */
int scope_add_sample(struct advice_survey *survey, struct advice_scope *scope,
		     const struct stream *stream, const Vernier__PatternProfile *profile);
/* The rank of a peer in the world of @process, or PEER_UNKNOWN. Both are references. */
uint32_t stream_peer_rank(const struct catalog *catalog, const struct stream *stream,
			  uint32_t process, uint32_t reference);

/* advice_groups.c: the shapes that @cells make, if every connected group of them makes the same. */
struct hand_search {
	struct advice_survey *survey;
	const struct advice_scope *scope;
	const advice_cells *cells;
	uint64_t instances;
	int size_class; /* the only one to take, or one of the two below */
	struct hand_shape shapes[SHAPES_MAX];
	size_t shape_count;
};

#define CLASS_ALL (-1)
#define CLASS_PAYLOAD (-2) /* all but the flags and lengths that go beside other messages */
#define SIGNAL_BYTES 8

int hand_search_run(struct hand_search *search);

/* The rules. */
int advise_collectives(struct advice_survey *survey, struct advice_scope *scope);
int advise_eager(struct advice_survey *survey, const struct advice_scope *scope);
int advise_small(struct advice_survey *survey, const struct advice_scope *scope);
int advise_balance(struct advice_survey *survey, const struct advice_scope *scope);
int advise_waiting(struct advice_survey *survey);
/* It also gives the machine the fabric's speed and hops, so it comes first. */
int advise_placement(struct advice_survey *survey, const struct fabric *fabric);

/* advice.c: add @finding, as one about @key. */
int advice_add(struct advice_survey *survey, struct scope_key key, struct advice_finding finding);

static inline void advice_note(struct advice_survey *survey, enum advice_note note)
{
	survey->advice->notes |= 1U << note;
}

static inline const struct advice_world *scope_world(const struct advice_survey *survey,
						     const struct advice_scope *scope)
{
	return &survey->worlds.items[scope->key.world];
}

static inline double cell_size(const struct advice_cell *cell)
{
	return (double)cell->amount.sum / (double)cell->amount.count;
}

/* The doubling that its mean size is in, from 0 to 63; messages with no bytes have none. */
static inline int cell_class(const struct advice_cell *cell)
{
	uint64_t size = (cell->amount.sum - 1) / cell->amount.count;

	return size ? (int)min_u64(64 - (uint64_t)__builtin_clzll(size), 63) : 0;
}

static inline bool cell_is_remote(const struct advice_cell *cell)
{
	return cell->peer != cell->rank && cell->peer != PEER_UNKNOWN;
}

#endif
