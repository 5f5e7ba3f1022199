// SPDX-License-Identifier: MIT
/*
 * attach_waiting DIRECTORY: what the daemon makes of a stack that no probe has seen. Rank 0 of
 * three blocks in one call after another. A second thread samples it with a signal, and when it
 * has seen enough lets the others join the call, by making a file in DIRECTORY.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "daemon/attach_mpi_wait.h"
#include "mpi/attach_rig.h"

#ifdef OPEN_MPI
#define ON_OPEN_MPI(text) text
#else
#define ON_OPEN_MPI(text) ""
#endif

#define GOOD_SAMPLES 5
#define MAX_SAMPLES 3000

static struct stack stack;
static pthread_t main_thread;
static sem_t sampled;
static int scene_number;

static void stack_copy(int signal, siginfo_t *info, void *context)
{
	static const int order[X86_REGISTERS] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX,
						  REG_RSP, REG_RBP, REG_RSI, REG_RDI,
						  REG_R8,  REG_R9,  REG_R10, REG_R11,
						  REG_R12, REG_R13, REG_R14, REG_R15 };
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	stack.frames[0] = (struct stack_frame){ .instruction = registers[REG_RIP], .known = ~0U };
	for (int i = 0; i < X86_REGISTERS; i++)
		stack.frames[0].registers[i] = registers[order[i]];
	stack.size = pread(rig.memory, stack.bytes, sizeof(stack.bytes), registers[REG_RSP]);
	sem_post(&sampled);
}

static void wait_print(FILE *text, const struct mpi_wait *wait)
{
	fputs(mpi_function_name(mpi_function(wait->call)), text);
	if (wait->peer >= 0)
		fprintf(text, " peer %d", wait->peer);
	if (wait->any_source)
		fputs(" any", text);
	for (uint32_t i = 0; i < wait->awaited_count; i++)
		fprintf(text, " awaits %d", wait->awaited[i]);
	for (uint32_t i = 0; wait->peer < 0 && i < wait->members.count; i++)
		fprintf(text, " of %d,%d,%d", wait->members.items[i].first,
			wait->members.items[i].count, wait->members.items[i].stride);
}

static void sample_describe(struct unwinder *unwinder, char *found, size_t size)
{
	const struct mpi_scene scene = { &rig.library, &rig.layout, rig.memory, &stack, NULL };
	FILE *text = fmemopen(found, size, "w");
	struct mpi_wait wait;
	size_t frame;
	bool whole;

	pthread_kill(main_thread, SIGUSR1);
	while (sem_wait(&sampled))
		;
	whole = stack_unwind(&stack, unwinder);
	if (mpi_wait_find(&wait, &scene, &frame)) {
		mpi_wait_describe(&wait, &scene, frame);
		wait_print(text, &wait);
	} else {
		fputs(whole ? "outside" : "unreadable", text);
	}
	fclose(text);
}

static bool scene_is_over(bool make)
{
	char name[32];

	snprintf(name, sizeof(name), "scene.%d", scene_number);
	return !close(open(name, O_RDONLY | (make ? O_CREAT : 0), 0600));
}

/* On its way into the call a sample may tell less than @wanted, but never another peer. */
static void *observer_run(void *wanted)
{
	struct unwinder unwinder = { .code = &rig.code };
	char found[128] = "";
	int good = 0;

	for (int i = 0; i < MAX_SAMPLES && good < GOOD_SAMPLES; i++) {
		usleep(500);
		sample_describe(&unwinder, found, sizeof(found));
		if (!strcmp(found, wanted))
			good++;
		else if (strstr(found, "peer") || (good && strcmp(found, "unreadable") != 0))
			break;
	}
	if (good < GOOD_SAMPLES)
		fprintf(stderr, "wanted \"%s\", found \"%s\"\n", (char *)wanted, found);
	expect(GOOD_SAMPLES, good);
	unwinder_free(&unwinder);
	scene_is_over(true);
	return NULL;
}

static void scene_await(void)
{
	while (!scene_is_over(false))
		usleep(2000);
}

#define scene(wanted, call, others_call)                                       \
	do {                                                                   \
		pthread_t observer;                                            \
		scene_number++;                                                \
		if (rig.rank) {                                                \
			scene_await();                                         \
			others_call;                                           \
		} else {                                                       \
			pthread_create(&observer, NULL, observer_run, wanted); \
			call;                                                  \
			pthread_join(observer, NULL);                          \
		}                                                              \
	} while (0)

/* In @c the ranks are reversed: rank 0 of the world is 2, and 0 is rank 2 of the world. */
static void sends_watch(MPI_Comm c)
{
	static int data[1 << 20];
	int back = rig.rank == 2 ? 2 : MPI_PROC_NULL;

	scene("MPI_Recv peer 2", MPI_Recv(data, 1, MPI_INT, 0, 1, c, MPI_STATUS_IGNORE),
	      MPI_Send(data, 1, MPI_INT, back, 1, c));
	scene("outside", scene_await(), );
	scene("MPI_Recv any of 2,3,-1",
	      MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 1, c, MPI_STATUS_IGNORE),
	      MPI_Send(data, 1, MPI_INT, back, 1, c));
	scene("MPI_Ssend peer 2", MPI_Ssend(data, 1, MPI_INT, 0, 1, c),
	      MPI_Recv(data, 1, MPI_INT, back, 1, c, MPI_STATUS_IGNORE));
	scene("MPI_Send peer 2", MPI_Send(data, ARRAY_SIZE(data), MPI_INT, 0, 1, c),
	      MPI_Recv(data, ARRAY_SIZE(data), MPI_INT, back, 1, c, MPI_STATUS_IGNORE));
	scene("MPI_Sendrecv peer 2",
	      MPI_Sendrecv(data, 1, MPI_INT, MPI_PROC_NULL, 1, data + 1, 1, MPI_INT, 0, 1, c,
			   MPI_STATUS_IGNORE),
	      MPI_Send(data, 1, MPI_INT, back, 1, c));
	scene("MPI_Probe" ON_OPEN_MPI(" peer 2"), MPI_Probe(0, 2, c, MPI_STATUS_IGNORE),
	      MPI_Send(data, 1, MPI_INT, back, 2, c));
	if (!rig.rank)
		MPI_Recv(data, 1, MPI_INT, 0, 2, c, MPI_STATUS_IGNORE);
}

/* Rank 1's first message has come by the time of the wait, and its second does not matter. */
static void requests_watch(MPI_Comm c)
{
	MPI_Request requests[3];
	int data[3] = { 0 }, back = rig.rank == 2 ? 2 : MPI_PROC_NULL;

	MPI_Irecv(&data[0], 1, MPI_INT, rig.rank ? MPI_PROC_NULL : 1, 3, c, &requests[0]);
	MPI_Irecv(&data[1], 1, MPI_INT, rig.rank ? MPI_PROC_NULL : 0, 3, c, &requests[1]);
	MPI_Irecv(&data[2], 1, MPI_INT, rig.rank ? MPI_PROC_NULL : 1, 4, c, &requests[2]);
	MPI_Ssend(data, 1, MPI_INT, rig.rank == 1 ? 2 : MPI_PROC_NULL, 3, c);
	MPI_Barrier(c);
	scene("MPI_Recv peer 2", MPI_Recv(data, 1, MPI_INT, 0, 1, c, MPI_STATUS_IGNORE),
	      MPI_Send(data, 1, MPI_INT, back, 1, c));
	scene("MPI_Waitall" ON_OPEN_MPI(" awaits 2"), MPI_Waitall(2, requests, MPI_STATUSES_IGNORE),
	      MPI_Send(data, 1, MPI_INT, back, 3, c));
	scene("MPI_Wait" ON_OPEN_MPI(" awaits 1"), MPI_Wait(&requests[2], MPI_STATUS_IGNORE),
	      MPI_Send(data, 1, MPI_INT, rig.rank == 1 ? 2 : MPI_PROC_NULL, 4, c));
	MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

#define joint_scene(wanted, call) scene(wanted, call, call)

static void collectives_watch(MPI_Comm c)
{
	int data[6] = { 0 };

	joint_scene("MPI_Barrier of 2,3,-1", MPI_Barrier(c));
	joint_scene("MPI_Allreduce of 2,3,-1",
		    MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, c));
	joint_scene("MPI_Alltoall of 0,3,1",
		    MPI_Alltoall(data, 1, MPI_INT, data + 3, 1, MPI_INT, MPI_COMM_WORLD));
}

int main(int argc, char **argv)
{
	const struct sigaction action = { .sa_sigaction = stack_copy,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	MPI_Comm reversed;

	rig_start();
	expect(0, argc != 2 || chdir(argv[1]));
	main_thread = pthread_self();
	sem_init(&sampled, 0, 0);
	sigaction(SIGUSR1, &action, NULL);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rig.rank, &reversed);
	sends_watch(reversed);
	requests_watch(reversed);
	collectives_watch(reversed);
	joint_scene("MPI_Finalize of 0,3,1", rig_finish());
	return 0;
}
