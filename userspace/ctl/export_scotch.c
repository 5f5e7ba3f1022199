// SPDX-License-Identifier: MIT
/* Scotch's programs are run and not linked, so that vernierctl builds where Scotch is missing. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ctl/command.h"
#include "ctl/export.h"
#include "ctl/subprocess.h"
#include "plan/scotch.h"

/* A file in memory, which a child opens by its path. */
struct scratch {
	FILE *stream;
	char path[32];
};

static void scratches_close(struct scratch *scratches, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fclose(scratches[i].stream);
}

static int scratches_open(struct scratch *scratches, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		int fd = memfd_create("scotch", 0), code;

		scratches[i].stream = fd < 0 ? NULL : fdopen(fd, "w+");
		snprintf(scratches[i].path, sizeof(scratches[i].path), "/proc/self/fd/%d", fd);
		if (scratches[i].stream)
			continue;
		code = errno;
		if (fd >= 0)
			close(fd);
		scratches_close(scratches, i);
		error_system(error, -code, "cannot make room for Scotch's files");
		return -EIO;
	}
	return 0;
}

/* Debian puts "scotch_" before some of the names, and some distributions before all. */
static int scotch_run(const char **argv, FILE *output, struct error *error)
{
	const char *name = argv[0];
	char prefixed[32];
	int status;

	if (fflush(NULL))
		return error_system(error, -errno, "cannot write Scotch's input");
	snprintf(prefixed, sizeof(prefixed), "scotch_%s", name);
	argv[0] = prefixed;
	status = subprocess_run(argv, fileno(output), error);
	argv[0] = name;
	if (status == -ENOENT)
		status = subprocess_run(argv, fileno(output), error);
	if (status == -ENOENT)
		return error_set(error, status, "neither %s nor %s is on the PATH; install Scotch",
				 prefixed, name);
	return status ? error_prefix(error, status, "Scotch's %s failed", name) : 0;
}

int scotch_target_write(FILE *stream, struct router *router, const port_id *hosts, uint32_t count,
			struct error *error)
{
	enum { CABLES, TERMINALS, FILES };
	struct scratch files[FILES];
	char list[sizeof(files->path) + 2];
	const char *argv[] = { "amk_grf", "-2", list, files[CABLES].path, NULL };
	int status;

	if (scotch_write_grid(stream, router, hosts, count))
		return 0;
	status = scratches_open(files, FILES, error);
	if (status)
		return status;
	snprintf(list, sizeof(list), "-l%s", files[TERMINALS].path);
	scotch_write_terminals(files[TERMINALS].stream, count);
	if (scotch_write_cables(files[CABLES].stream, router, hosts, count))
		status = error_no_memory(error);
	status = status ?: scotch_run(argv, stream, error);
	scratches_close(files, FILES);
	return status;
}

int scotch_map(const struct rank_graph *graph, struct router *router, const port_id *hosts,
	       uint32_t count, uint32_t *terminals, struct error *error)
{
	enum { GRAPH, TARGET, MAPPING, FILES };
	struct scratch files[FILES];
	const char *argv[] = { "gmap", "-cbq", "-b0", files[GRAPH].path, files[TARGET].path,
			       "-Cd",  NULL };
	int status = scratches_open(files, FILES, error);

	if (status)
		return status;
	scotch_write_graph(files[GRAPH].stream, graph);
	status = scotch_target_write(files[TARGET].stream, router, hosts, count, error);
	if (!status && scotch_run(argv, files[MAPPING].stream, error)) {
		/* Before release 7 there is no option to ask for repeatable results. */
		argv[ARRAY_SIZE(argv) - 2] = NULL;
		status = scotch_run(argv, files[MAPPING].stream, error);
	}
	rewind(files[MAPPING].stream);
	status = status ?:
			 scotch_read_mapping(files[MAPPING].stream, graph->rank_count, count,
					     terminals, error);
	scratches_close(files, FILES);
	return status;
}

enum member { MEMBER_TARGET, MEMBER_HOSTS, MEMBER_GRAPH, MEMBER_COUNT };

static const char *const member_names[MEMBER_COUNT] = { "fabric.tgt", "hosts.txt", "ranks.grf" };

static int member_write(struct launch *launch, const struct rank_graph *graph,
			const char *directory, enum member which, struct error *error)
{
	const struct seating *seating = &launch->seating;
	struct export_member member;
	int status = export_member_open(&member, directory, member_names[which], error);

	if (status)
		return status;
	if (which == MEMBER_GRAPH)
		scotch_write_graph(member.file.stream, graph);
	else if (which == MEMBER_TARGET)
		status = scotch_target_write(member.file.stream, &launch->router,
					     seating->ports.items, (uint32_t)seating->ports.count,
					     error);
	else
		vector_for_each(name, &seating->names)
			fprintf(member.file.stream, "%s\n", *name);
	return output_file_close(&member.file, status, error);
}

static int members_write(struct launch *launch, const struct rank_graph *graph,
			 const char *directory, struct error *error)
{
	enum member first = launch->has_fabric ? MEMBER_TARGET : MEMBER_GRAPH;
	int status = 0;

	for (enum member i = first; !status && i < MEMBER_COUNT; i++)
		status = export_member_check(launch, directory, member_names[i], error);
	status = status ?: export_make_directory(directory, error);
	for (enum member i = first; !status && i < MEMBER_COUNT; i++)
		status = member_write(launch, graph, directory, i, error);
	return status;
}

static int graph_write(const struct rank_graph *graph, const char *path, struct error *error)
{
	struct output_file file;
	int status = output_file_open(&file, path, error);

	if (status)
		return status;
	scotch_write_graph(file.stream, graph);
	return output_file_close(&file, 0, error);
}

int export_scotch(struct launch *launch, const char *path, struct error *error)
{
	struct rank_graph graph;
	int status = launch_graph(launch, &graph, error);

	if (launch->has_fabric || export_path_is_directory(path))
		status = status ?: members_write(launch, &graph, path, error);
	else
		status = status ?: graph_write(&graph, path, error);
	if (!status && scotch_weight_unit(&graph) > 1)
		command_message("the edges' weights count in %.0f bytes", scotch_weight_unit(&graph));
	rank_graph_free(&graph);
	return status;
}
