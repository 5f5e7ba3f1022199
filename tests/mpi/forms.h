/* SPDX-License-Identifier: MIT */
/* Calling a collective in each of its forms, and expecting it. */
#ifndef MPI_FORMS_H
#define MPI_FORMS_H

#include "groups.h"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT_CALL(Name) MPIX_##Name##_init
#else
#define PERSISTENT_CALL(Name) MPI_##Name##_init
#endif

#if defined(MPICH) && MPICH_NUMVERSION < 50000000
#define OLD_MPICH true
#else
#define OLD_MPICH false
#endif

enum form { BLOCKING, IMMEDIATE, PERSISTENT, FORMS };

static struct {
	enum form form;
	bool large_counts; /* the "_c" calls */
	char name[48]; /* of the last collective, as a dump spells it */
	int starts;
	MPI_Request request;
} current;

static inline void form_finish(const char *name)
{
	snprintf(current.name, sizeof(current.name), "%s%s%s", current.form == IMMEDIATE ? "i" : "",
		 name, current.form == PERSISTENT ? "_init" : "");
	current.starts = current.form == PERSISTENT ? 2 : 1;
	/* In MPICH 4.0 the second start fails if a scatter is part of the work. */
	if (OLD_MPICH && strstr(name, "scatter"))
		current.starts = 1;
	if (current.form == IMMEDIATE)
		MPI_Wait(&current.request, MPI_STATUS_IGNORE);
	if (current.form != PERSISTENT)
		return;
	MPI_Start(&current.request);
	MPI_Wait(&current.request, MPI_STATUS_IGNORE);
	if (current.starts == 2) {
		MPI_Startall(1, &current.request);
		MPI_Waitall(1, &current.request, MPI_STATUSES_IGNORE);
	}
	MPI_Request_free(&current.request);
}

#define FORM_CALL(blocking, immediate, persistent, ...)                         \
	(current.form == BLOCKING  ? blocking(__VA_ARGS__) :                    \
	 current.form == IMMEDIATE ? immediate(__VA_ARGS__, &current.request) : \
				     persistent(__VA_ARGS__, MPI_INFO_NULL, &current.request))

#define SMALL_CALL(Name, name, ...) \
	FORM_CALL(MPI_##Name, MPI_I##name, PERSISTENT_CALL(Name), __VA_ARGS__)

#if MPI_VERSION >= 4
#define COUNT_WIDTHS 2
#define LARGE_CALL(Name, name, ...) \
	FORM_CALL(MPI_##Name##_c, MPI_I##name##_c, MPI_##Name##_init_c, __VA_ARGS__)
#else
#define COUNT_WIDTHS 1
#define LARGE_CALL(...) MPI_ERR_OTHER
#endif

#define COLLECTIVE(Name, name, ...)                                                     \
	do {                                                                            \
		require(!(current.large_counts ? LARGE_CALL(Name, name, __VA_ARGS__) :  \
						 SMALL_CALL(Name, name, __VA_ARGS__))); \
		form_finish(#name);                                                     \
	} while (0)

static inline void for_each_form(void (*play)(const struct group *), const struct group *group)
{
	for (int i = 0; i < FORMS * COUNT_WIDTHS; i++) {
		current.form = i % FORMS;
		current.large_counts = i >= FORMS;
		play(group);
	}
}

/* Counts or displacements, in both widths. */
struct list {
	int small[RANKS];
	MPI_Aint large[RANKS];
};

static inline void list_set(struct list *list, int index, int value)
{
	list->small[index] = value;
	list->large[index] = value;
}

/* The array that the current form takes. */
static inline const void *list_of(const struct list *list)
{
	return current.large_counts ? (const void *)list->large : list->small;
}

static inline void expect_whole(const struct group *group, int root, long long bytes)
{
	for (int start = 0; start < current.starts; start++)
		expect_series("collective", current.name, root, group->members, bytes);
}

static inline void expect_share(const struct group *group, int peer, long long bytes)
{
	for (int start = 0; bytes && start < current.starts; start++)
		expect_series("share", current.name, peer, group->members, bytes);
}

#define SLOT 32 /* elements of room for each peer */

/* What a rank sends to, or gets from, each of up to RANKS peers. */
struct layout {
	struct list counts, offsets, byte_offsets;
	MPI_Datatype types[RANKS];
};

/* Elements are doubles, but shorts in the "w" forms between an odd and an even rank. */
static inline int element_bytes(int one, int other)
{
	return (one + other) % 2 ? 2 : 8;
}

static inline void layout_set(struct layout *layout, int index, int peer, int count)
{
	list_set(&layout->counts, index, count);
	list_set(&layout->offsets, index, index * SLOT);
	list_set(&layout->byte_offsets, index, index * SLOT * 8);
	layout->types[index] = element_bytes(self, peer) == 2 ? MPI_SHORT : MPI_DOUBLE;
}

#define VARYING(layout) list_of(&(layout).counts), list_of(&(layout).offsets), MPI_DOUBLE

/* Irregular, not symmetric, and sometimes zero. */
static inline int count_between(int source, int destination)
{
	return (3 * source + 5 * destination + 1) % 7;
}

static double outbox[RANKS * SLOT], inbox[RANKS * SLOT];

#endif
