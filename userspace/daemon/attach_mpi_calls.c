// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_calls.h"

#include <assert.h>
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/util.h"

/* The forms that a row has beside its own. */
enum form {
	FORM_IMMEDIATE = 1 << 0, /* MPI_Isend */
	FORM_PERSISTENT = 1 << 1, /* MPI_Send_init */
	FORM_LARGE = 1 << 2, /* MPI_Send_c, and the same of the other two */
	FORM_ALL = FORM_IMMEDIATE | FORM_PERSISTENT | FORM_LARGE,
};

/*
 * One letter for each argument, of which "." is not read:
 *
 *   c t    count and datatype to send     C T    arrays of them
 *   n y    the same to receive            N Y    arrays of them
 *   b      a send buffer that may be MPI_IN_PLACE
 *   d s r  destination, source, root      m      communicator
 *   k q    number of requests, requests   p      number of partitions
 */
struct row {
	const char *name;
	const char *arguments;
	enum mpi_action action;
	unsigned int flags;
	unsigned int forms;
	enum mpi_spread spread;
};

#define ROW(name, arguments, action, flags, forms)                 \
	{                                                          \
		name, arguments, action, flags, forms, SPREAD_ONCE \
	}
#define SEND(name, arguments, forms) ROW(name, arguments, ACTION_SEND, CALL_BLOCKS, forms)
#define WAIT(name, arguments, forms) ROW(name, arguments, ACTION_NONE, CALL_BLOCKS, forms)
#define JOINT(name, arguments) ROW(name, arguments, ACTION_NONE, CALL_BLOCKS | CALL_JOINT, 0)
#define COLLECTIVE(name, arguments, spread, flags)                                                \
	{                                                                                         \
		name, arguments, ACTION_COLLECTIVE, CALL_BLOCKS | CALL_JOINT | (flags), FORM_ALL, \
			spread                                                                    \
	}

static const struct row rows[] = {
	SEND("Send", ".ctd.m", FORM_ALL),
	WAIT("Recv", "...s.m", FORM_ALL),
	WAIT("Wait", "q", 0),
	WAIT("Waitall", "kq", 0),
	WAIT("Waitany", "kq", 0),
	WAIT("Waitsome", "kq", 0),
	SEND("Bsend", ".ctd.m", FORM_ALL),
	SEND("Ssend", ".ctd.m", FORM_ALL),
	SEND("Rsend", ".ctd.m", FORM_ALL),
	SEND("Sendrecv", ".ctd....s.m", FORM_IMMEDIATE | FORM_LARGE),
	SEND("Sendrecv_replace", ".ctd.s.m", FORM_IMMEDIATE | FORM_LARGE),
	WAIT("Probe", "s.m", 0),
	WAIT("Mprobe", "s.m", 0),
	WAIT("Mrecv", "", FORM_LARGE),
	ROW("Psend_init", ".pctd.m.q", ACTION_SEND, CALL_PERSISTENT | CALL_LARGE, 0),
	ROW("Precv_init", "........q", ACTION_NONE, CALL_PERSISTENT, 0),
	ROW("Start", "q", ACTION_START, 0, 0),
	ROW("Startall", "kq", ACTION_START, 0, 0),
	ROW("Request_free", "q", ACTION_FREE, 0, 0),

	COLLECTIVE("Barrier", "m", SPREAD_ONCE, 0),
	COLLECTIVE("Bcast", ".ctrm", SPREAD_ONCE, CALL_FROM_ROOT),
	COLLECTIVE("Reduce", "..ct.rm", SPREAD_ONCE, 0),
	COLLECTIVE("Allreduce", "..ct.m", SPREAD_ONCE, 0),
	COLLECTIVE("Scan", "..ct.m", SPREAD_ONCE, 0),
	COLLECTIVE("Exscan", "..ct.m", SPREAD_ONCE, 0),
	COLLECTIVE("Reduce_scatter", "..Ct.m", SPREAD_GROUP, 0),
	COLLECTIVE("Reduce_scatter_block", "..ct.m", SPREAD_GROUP, 0),
	COLLECTIVE("Gather", "bct.nyrm", SPREAD_ONCE, 0),
	COLLECTIVE("Gatherv", "bct.N.yrm", SPREAD_ONCE, 0),
	COLLECTIVE("Scatter", ".ct...rm", SPREAD_PEERS, CALL_FROM_ROOT),
	COLLECTIVE("Scatterv", ".C.t...rm", SPREAD_PEERS, CALL_FROM_ROOT),
	COLLECTIVE("Allgather", "bct.nym", SPREAD_ONCE, 0),
	COLLECTIVE("Allgatherv", "bct.N.ym", SPREAD_ONCE, 0),
	COLLECTIVE("Alltoall", "bct.nym", SPREAD_PEERS, 0),
	COLLECTIVE("Alltoallv", "bC.t.N.ym", SPREAD_PEERS, 0),
	COLLECTIVE("Alltoallw", "bC.T.N.Ym", SPREAD_PEERS, 0),
	COLLECTIVE("Neighbor_allgather", ".ct...m", SPREAD_ONCE, 0),
	COLLECTIVE("Neighbor_allgatherv", ".ct....m", SPREAD_ONCE, 0),
	COLLECTIVE("Neighbor_alltoall", ".ct...m", SPREAD_NEIGHBOURS, 0),
	COLLECTIVE("Neighbor_alltoallv", ".C.t....m", SPREAD_NEIGHBOURS, 0),
	COLLECTIVE("Neighbor_alltoallw", ".C.T....m", SPREAD_NEIGHBOURS, 0),

	ROW("Finalize", "", ACTION_FINALIZE, CALL_BLOCKS | CALL_JOINT, 0),
	JOINT("Init", ""),
	JOINT("Init_thread", ""),
	JOINT("Comm_dup", "m"),
	JOINT("Comm_create", "m"),
	JOINT("Comm_split", "m"),
	JOINT("Comm_split_type", "m"),
	JOINT("Cart_create", "m"),
	JOINT("Cart_sub", "m"),
	JOINT("Graph_create", "m"),
	JOINT("Dist_graph_create", "m"),
	JOINT("Dist_graph_create_adjacent", "m"),
	JOINT("Intercomm_create", "m"),
	JOINT("Intercomm_merge", "m"),
	JOINT("Win_create", "....m"),
	JOINT("Win_allocate", "...m"),
	JOINT("Win_fence", ""),
	JOINT("Win_free", ""),
	WAIT("Win_start", "", 0),
	WAIT("Win_complete", "", 0),
	WAIT("Win_wait", "", 0),
	WAIT("Win_lock", "", 0),
	WAIT("Win_unlock", "", 0),
	JOINT("File_open", "m"),
	JOINT("File_close", ""),
	JOINT("File_read_all", ""),
	JOINT("File_read_at_all", ""),
	JOINT("File_write_all", ""),
	JOINT("File_write_at_all", ""),
};

static struct mpi_function functions[MPI_CALL_LIMIT];
static size_t function_count;

static uint8_t argument_number(const struct row *row, char letter)
{
	const char *found = strchr(row->arguments, letter);

	return found ? (uint8_t)(found - row->arguments + 1) : 0;
}

static struct mpi_buffer buffer_of(const struct row *row, char count, char type)
{
	return (struct mpi_buffer){ argument_number(row, count),
				    argument_number(row, (char)toupper(count)),
				    argument_number(row, type),
				    argument_number(row, (char)toupper(type)) };
}

static struct mpi_call call_of(const struct row *row, unsigned int form)
{
	struct mpi_call call = {
		.action = row->action,
		.spread = row->spread,
		.flags = row->flags | (form & FORM_LARGE ? CALL_LARGE : 0),
		.argument_count = strlen(row->arguments),
		.send = buffer_of(row, 'c', 't'),
		.receive = buffer_of(row, 'n', 'y'),
		.send_address = argument_number(row, 'b'),
		.partitions = argument_number(row, 'p'),
		.destination = argument_number(row, 'd'),
		.source = argument_number(row, 's'),
		.root = argument_number(row, 'r'),
		.communicator = argument_number(row, 'm'),
		.request_count = argument_number(row, 'k'),
		.requests = argument_number(row, 'q'),
	};

	if (form & (FORM_IMMEDIATE | FORM_PERSISTENT))
		call.flags &= ~CALL_BLOCKS;
	if (form & FORM_PERSISTENT) {
		/* A collective takes an MPI_Info before its request. */
		call.argument_count += 1 + (row->action == ACTION_COLLECTIVE);
		call.requests = call.argument_count;
		call.flags |= CALL_PERSISTENT;
	}
	return call;
}

static void function_add(const struct row *row, unsigned int form)
{
	struct mpi_function *function = &functions[function_count++];
	const char *name = function->symbol + strlen("PMPI_");

	assert(function_count <= MPI_CALL_LIMIT);
	function->call = call_of(row, form);
	snprintf(function->symbol, sizeof(function->symbol), "PMPI_%s%c%s%s%s",
		 form & FORM_IMMEDIATE ? "I" : "",
		 form & FORM_IMMEDIATE ? tolower(row->name[0]) : row->name[0], row->name + 1,
		 form & FORM_PERSISTENT ? "_init" : "", form & FORM_LARGE ? "_c" : "");
	for (size_t i = 0; name[i]; i++)
		function->series[i] = (char)tolower(name[i]);
}

/* The probes search in this order, so the common forms come first. */
static void functions_make(void)
{
	for (unsigned int form = 0; form <= FORM_ALL; form++) {
		if (form & FORM_IMMEDIATE && form & FORM_PERSISTENT)
			continue;
		for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++)
			if (!(form & ~row->forms))
				function_add(row, form);
	}
}

const struct mpi_function *mpi_functions(size_t *count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, functions_make);
	*count = function_count;
	return functions;
}

const struct mpi_function *mpi_function(size_t call)
{
	size_t count;
	const struct mpi_function *first = mpi_functions(&count);

	return call < count ? &first[call] : NULL;
}
