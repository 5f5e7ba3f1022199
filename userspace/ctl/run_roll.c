// SPDX-License-Identifier: MIT
#include "ctl/run_roll.h"

#include <errno.h>
#include <string.h>

#include "core/map.h"
#include "ctl/view.h"
#include "identity/identity_parts.h"
#include "segment/output.h"

#define HOSTS_SHOWN 8

/* By a digest: of a world, of a rank in one, or of a process's marker. */
struct seen {
	uint64_t key;
};

struct count {
	struct map seen;
	size_t ranks;
	size_t expected;
	bool failed;
};

static bool count_first(struct count *count, uint64_t key)
{
	bool added = false;

	count->failed |= !map_insert(&count->seen, &key, &added);
	return added;
}

static void count_process(struct count *count, const Vernier__Header *header,
			  const Vernier__Process *process)
{
	uint64_t world = identity_hash(1, process->world);
	char marker[PATH_MAX];

	output_marker_path(marker, "", header->host, process->pid);
	count_first(count, identity_hash(0, strrchr(marker, '/') + 1));
	if (!process->rank_known || process->rank >= process->world_size)
		return;
	if (count_first(count, world))
		count->expected += process->world_size;
	count->ranks += count_first(count, map_mix(world, process->rank + 1));
}

static int roll_await(struct roll *roll, const char *marker)
{
	const char *dot = strrchr(marker, '.');
	char *host = strndup(marker, dot ? (size_t)(dot - marker) : strlen(marker));
	walk_names *hosts = &roll->hosts;

	roll->awaited++;
	/* The markers are sorted. */
	if (host && hosts->count && !strcmp(hosts->items[hosts->count - 1], host)) {
		free(host);
		return 0;
	}
	if (host && !vector_push(hosts, host))
		return 0;
	free(host);
	return -ENOMEM;
}

int roll_call(struct roll *roll, const struct dump *dump, const struct parts_listing *listing,
	      struct error *error)
{
	struct count count = { .seen = MAP_OF(struct seen) };
	int status = 0;

	*roll = (struct roll){ 0 };
	for (size_t i = 0; !status && i < dump_stream_count(dump); i++) {
		const Vernier__Header *header = dump_header(dump, i);
		Vernier__Snapshot *snapshot;
		struct arena arena = { 0 };

		roll->running += header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;
		status = dump_decode(dump, i, &arena, &snapshot, error);
		for (size_t k = 0; !status && k < snapshot->n_processes; k++)
			count_process(&count, header, snapshot->processes[k]);
		arena_free(&arena);
	}
	vector_for_each(marker, &listing->pending)
		if (count_first(&count, identity_hash(0, *marker)) && roll_await(roll, *marker))
			count.failed = true;
	roll->unheard = count.expected - min_u64(count.expected, count.ranks + roll->awaited);
	map_free(&count.seen);
	return count.failed ? error_no_memory(error) : status;
}

void roll_free(struct roll *roll)
{
	walk_names_free(&roll->hosts);
}

static void roll_print_awaited(const struct roll *roll, struct printer *printer)
{
	size_t shown = min_u64(roll->hosts.count, HOSTS_SHOWN);
	char more[48] = "";

	if (shown < roll->hosts.count)
		snprintf(more, sizeof(more), " and %zu more hosts", roll->hosts.count - shown);
	print_line(printer, STYLE_WARNING,
		   "%s rank%s on %s%s left no dump: killed, still running or unable to write. "
		   "Run \"vernierctl collect\" there to add %s counts.",
		   value_string(value_count(roll->awaited)), plural(roll->awaited),
		   value_string(value_list((const char *const *)roll->hosts.items, shown)), more,
		   roll->awaited == 1 ? "its" : "their");
}

void roll_print(const struct roll *roll, const struct parts *parts, struct printer *printer)
{
	const char *slash = strrchr(parts->directory, '/');

	if (roll->running)
		print_line(
			printer, STYLE_WARNING,
			"%s process%s outlived the command. Run \"vernierctl collect\" afterwards "
			"for the final counts.",
			value_string(value_count(roll->running)), roll->running == 1 ? "" : "es");
	if (roll->awaited)
		roll_print_awaited(roll, printer);
	if (!roll->unheard)
		return;
	print_line(printer, STYLE_WARNING, "%s rank%s never reported, for one of these reasons:",
		   value_string(value_count(roll->unheard)), plural(roll->unheard));
	print_line(
		printer, STYLE_PLAIN,
		"  - the library was not loaded: a static or setuid program, or a host without it");
	print_line(
		printer, STYLE_PLAIN,
		"  - the environment was not forwarded: put \"vernierctl run\" after the launcher");
	print_line(printer, STYLE_PLAIN,
		   "  - %.*s is not shared: run \"vernierctl collect -o FILE\" on the other hosts",
		   slash ? (int)max_u64(slash - parts->directory, 1) : 1,
		   slash ? parts->directory : ".");
	print_line(printer, STYLE_PLAIN, "  - the job ended before MPI had started there");
}
