// SPDX-License-Identifier: MIT
/*
 * habits SCENE [FILE]: what programs do besides sending. Each rank sends itself 3 messages of
 * 8 bytes, joins a barrier, and plays the scene, in which it may send 3 more.
 */
#include <dlfcn.h>
#include <fenv.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vernier.h>

static const char *path;
static int errors;

static void exchange(void)
{
	double out = 0, in;

	for (int i = 0; i < 3; i++)
		MPI_Sendrecv(&out, 1, MPI_DOUBLE, 0, 0, &in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF,
			     MPI_STATUS_IGNORE);
}

static void finalize(void)
{
	MPI_Finalize();
}

static void exchange_and_finalize(void)
{
	exchange();
	MPI_Finalize();
}

/* Needs libfarewell.so. */
static void finalize_in_destructor(void)
{
	*(void (**)(void))dlsym(RTLD_DEFAULT, "farewell") = exchange_and_finalize;
}

static void finalize_at_exit(void)
{
	atexit(exchange_and_finalize);
}

/* With a signal blocked, as by a program that takes them in a thread of its own. */
static void never_finalize(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
}

/* Needs libinterrupted.so. */
static void exit_in_handler(void)
{
	raise(SIGUSR1);
}

/* The library has a warning to give, and nobody reads it. */
static void lose_reader(void)
{
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	if (pipe(ends) || close(ends[0]) || dup2(ends[1], STDERR_FILENO) < 0)
		abort();
	vernier_pattern_end();
	MPI_Finalize();
}

static void error_count(MPI_Comm *comm, int *error, ...)
{
	errors++;
}

/* Each wrong call raises one error. */
static void misuse_handles(void)
{
	MPI_Comm wrong[] = { MPI_COMM_NULL, MPI_Comm_f2c(12345),
			     MPI_Comm_f2c(MPI_Type_c2f(MPI_INT) + 99) };
	MPI_Errhandler handler;
	int value = 0, result;

	MPI_Comm_create_errhandler(error_count, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
	for (int i = 0; i < 3; i++) {
		MPI_Send(&value, 1, MPI_INT, 0, 0, wrong[i]);
		MPI_Barrier(wrong[i]);
	}
	MPI_Win_fence(0, MPI_Win_f2c(12345));
	MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_WORLD);
	result = MPI_Send(&value, 1, MPI_INT, 7, 0, MPI_COMM_WORLD);
	printf("%d errors, %s\n", errors, result ? "returned" : "hidden");
	MPI_Finalize();
}

static void trap_arithmetic(void)
{
	MPI_Finalize();
	feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW);
}

static void name_oddly(void)
{
	static const char *const names[] = { "", "/", "a/b", "\xff\xfe", "\x1b[2J\n" };

	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		MPI_Comm_set_name(MPI_COMM_SELF, names[i]);
		vernier_pattern_begin(names[i]);
		MPI_Barrier(MPI_COMM_SELF);
		vernier_pattern_end();
	}
	vernier_pattern_begin_n("a\0b", 3);
	exchange_and_finalize();
}

/* Interleaved, so that MPI gathers the pieces by messages of its own. */
static void write_together(void)
{
	int rank, size, values[64] = { 0 };
	MPI_Datatype slice;
	MPI_File file;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Type_vector(64, 1, size, MPI_INT, &slice);
	MPI_Type_commit(&slice);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
	MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, slice, "native",
			  MPI_INFO_NULL);
	MPI_File_write_all(file, values, 64, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_sync(file);
	MPI_File_read_at_all(file, 0, values, 64, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
	MPI_Type_free(&slice);
	MPI_Finalize();
}

static void die(MPI_File *file, int *error, ...)
{
	raise(SIGKILL);
}

static void die_in_write(void)
{
	MPI_Errhandler handler;
	MPI_File file;

	MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
	MPI_File_create_errhandler(die, &handler);
	MPI_File_set_errhandler(file, handler);
	MPI_File_write_all(file, &errors, -1, MPI_INT, MPI_STATUS_IGNORE);
}

/* Needs libmlx5.so. As UCX does with a completion queue. */
static void take_queue(void)
{
	int (*init_obj)(void *objects, unsigned long types) =
		dlsym(RTLD_DEFAULT, "mlx5dv_init_obj");

	if (init_obj((void *[32]){ 0 }, 1 << 1))
		abort();
	exchange_and_finalize();
}

static const struct scene {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "plain", finalize },		{ "destructor", finalize_in_destructor },
	{ "atexit", finalize_at_exit }, { "unfinalized", never_finalize },
	{ "handler", exit_in_handler }, { "unread", lose_reader },
	{ "misuse", misuse_handles },	{ "traps", trap_arithmetic },
	{ "names", name_oddly },	{ "file", write_together },
	{ "stuck", die_in_write },	{ "direct", take_queue },
};

int main(int argc, char **argv)
{
	MPI_Init(NULL, NULL);
	path = argv[argc - 1];
	exchange();
	MPI_Barrier(MPI_COMM_WORLD);
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++)
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	return 2;
}
