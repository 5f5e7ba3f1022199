// SPDX-License-Identifier: MIT
/* One-sided calls, on each kind of window. Only the origin records them. */
#include "groups.h"

#define ROOM 256

static long memory[ROOM], outbox[ROOM], inbox[ROOM];

/* The next world rank, as the window knows it. */
static struct {
	MPI_Win window;
	int rank;
	MPI_Aint place;
} target;

#define TARGET(count) target.rank, target.place, count, MPI_LONG
#define OUT(count) outbox, count, MPI_LONG
#define IN(count) inbox, count, MPI_LONG

static void done(const char *op, int count)
{
	MPI_Win_flush(target.rank, target.window);
	expect(op, next, count * sizeof(long));
}

static void awaited(MPI_Request *request, const char *op, int count)
{
	MPI_Wait(request, MPI_STATUS_IGNORE);
	done(op, count);
}

#define ACCESS_WITH(suffix, n)                                                                     \
	do {                                                                                       \
		MPI_Win window = target.window;                                                    \
		MPI_Request request;                                                               \
		MPI_Put##suffix(OUT(n), TARGET(n), window);                                        \
		done("write", n);                                                                  \
		MPI_Rput##suffix(OUT(n + 1), TARGET(n + 1), window, &request);                     \
		awaited(&request, "write", n + 1);                                                 \
		MPI_Get##suffix(IN(n + 2), TARGET(n + 2), window);                                 \
		done("read", n + 2);                                                               \
		MPI_Rget##suffix(IN(n + 3), TARGET(n + 3), window, &request);                      \
		awaited(&request, "read", n + 3);                                                  \
		MPI_Accumulate##suffix(OUT(n + 4), TARGET(n + 4), MPI_SUM, window);                \
		done("atomic", n + 4);                                                             \
		MPI_Raccumulate##suffix(OUT(n + 5), TARGET(n + 5), MPI_SUM, window, &request);     \
		awaited(&request, "atomic", n + 5);                                                \
		MPI_Get_accumulate##suffix(OUT(n + 6), IN(n + 6), TARGET(n + 6), MPI_SUM, window); \
		done("atomic", n + 6);                                                             \
		MPI_Rget_accumulate##suffix(OUT(n + 7), IN(n + 7), TARGET(n + 7), MPI_SUM, window, \
					    &request);                                             \
		awaited(&request, "atomic", n + 7);                                                \
	} while (0)

static void access_oddly(void)
{
	MPI_Datatype strided;

	MPI_Fetch_and_op(outbox, inbox, MPI_LONG, target.rank, target.place, MPI_SUM,
			 target.window);
	done("atomic", 1);
	/* Without an operation, the origin's arguments are ignored. */
	MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, IN(3), TARGET(3), MPI_NO_OP, target.window);
	done("atomic", 3);
	MPI_Compare_and_swap(outbox, outbox + 1, inbox, MPI_LONG, target.rank, target.place,
			     target.window);
	done("atomic", 1);

	MPI_Type_vector(5, 2, 4, MPI_LONG, &strided);
	MPI_Type_commit(&strided);
	MPI_Put(outbox, 1, strided, TARGET(10), target.window);
	done("write", 10);
	MPI_Type_free(&strided);

	MPI_Put(OUT(9), MPI_PROC_NULL, 0, 9, MPI_LONG, target.window);
	MPI_Get(IN(9), MPI_PROC_NULL, 0, 9, MPI_LONG, target.window);
}

static void access_passively(void)
{
	int count = 10 * scene_number + self;

	MPI_Win_lock_all(0, target.window);
	ACCESS_WITH(, count);
#if MPI_VERSION >= 4
	ACCESS_WITH(_c, count + 50);
#endif
	access_oddly();
	MPI_Win_unlock_all(target.window);
	barrier();
}

static void access_actively(void)
{
	outbox[0] = 100 + self;
	MPI_Win_fence(0, target.window);
	MPI_Put(OUT(1), TARGET(1), target.window);
	MPI_Win_fence(0, target.window);
	MPI_Get(IN(1), TARGET(1), target.window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, target.window);
	require(inbox[0] == 100 + self);
	expect("write", next, sizeof(long));
	expect("read", next, sizeof(long));
}

static void attach(void)
{
	MPI_Aint own;

	MPI_Win_attach(target.window, memory, sizeof(memory));
	MPI_Get_address(memory, &own);
	MPI_Sendrecv(&own, 1, MPI_AINT, previous, 0, &target.place, 1, MPI_AINT, next, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	expect("send", previous, sizeof(own));
	expect("recv", next, sizeof(own));
}

enum kind { CREATE, ALLOCATE, SHARED, DYNAMIC };

/* Each window gets the handle of the last, and outlives its communicator. */
static void use(const char *name, enum kind kind, const char *order)
{
	struct group group = group_split(order, "");
	void *base;

	scene(name);
	target.rank = strchr(order, '0' + next) - order;
	target.place = 0;
	if (kind == CREATE)
		MPI_Win_create(memory, sizeof(memory), 1, MPI_INFO_NULL, group.comm,
			       &target.window);
	else if (kind == DYNAMIC)
		MPI_Win_create_dynamic(MPI_INFO_NULL, group.comm, &target.window);
	else
		(kind == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
			sizeof(memory), 1, MPI_INFO_NULL, group.comm, &base, &target.window);
	MPI_Comm_free(&group.comm);
	if (kind == DYNAMIC)
		attach();
	access_passively();
	access_actively();
	MPI_Win_free(&target.window);
}

static void play(void)
{
	use("create", CREATE, "3210");
	use("allocate", ALLOCATE, "1302");
	use("shared", SHARED, "0123");
	use("dynamic", DYNAMIC, "2031");
}

int main(void)
{
	return ledger_play(play);
}
