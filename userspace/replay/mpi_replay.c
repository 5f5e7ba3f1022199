// SPDX-License-Identifier: MIT
/* vernier-replay DUMP: run the plan by one method or by each, and report the times. */
#include "replay/brief.h"
#include "replay/mpi_player.h"

static bool method_is_chosen(const struct options *options, enum method method)
{
	return options->method == METHOD_ALL || options->method == method;
}

static void times_report(struct team *team, uint64_t *times)
{
	const struct options *options = team->options;
	struct json_object *table = result_table(team->result, "methods");
	struct spread spreads[METHOD_COUNT];
	enum method best = options->method % METHOD_ALL;

	for (enum method method = 0; method < METHOD_COUNT; method++) {
		spreads[method] = spread_of(times + method * options->repeat, options->repeat);
		if (options->method == METHOD_ALL && spreads[method].median < spreads[best].median)
			best = method;
	}
	for (enum method method = 0; method < METHOD_COUNT; method++) {
		struct json_object *row = method_is_chosen(options, method) ? result_row(table) :
									      NULL;

		result_add(row, "method", result_text(method_names[method]));
		result_add_spread(row, spreads[method]);
		result_add(row, "relative",
			   result_ratio(spreads[method].median, spreads[best].median));
	}
	result_add(team->result, "runs", result_number(options->repeat));
	result_add(team->result, "fastest", result_text(method_names[best]));
	result_add(team->result, "time_ns", result_number(spreads[best].median));
}

/* The methods take turns, so that a change in the machine's load falls on all alike. */
static int methods_time(struct player *player)
{
	struct team *team = player->team;
	uint64_t repeat = team->options->repeat;
	uint64_t *times = calloc(METHOD_COUNT * repeat, sizeof(*times));
	int status = team_agree_memory(team, times);

	for (uint64_t run = 0; !status && run < repeat; run++)
		for (enum method method = 0; !status && method < METHOD_COUNT; method++)
			if (method_is_chosen(team->options, method))
				status = player_run(player, method, &times[method * repeat + run]);
	if (!status)
		times_report(team, times);
	free(times);
	return status;
}

int replay_main(struct team *team)
{
	struct player player = { .team = team };
	struct plan plan = { 0 };
	int status = 0;

	if (!team->rank)
		status = brief_replay(&plan, team->options, team->size, team->result, &team->error);
	status = team_agree(team, status);
	if (!status && !team->options->dry_run)
		status = player_open(&player, &plan);
	plan_free(&plan);
	if (!status && !team->options->dry_run)
		status = methods_time(&player);
	player_close(&player);
	return status;
}
