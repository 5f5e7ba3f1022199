// SPDX-License-Identifier: MIT
/*
 * Another tool that wraps MPI. It counts the calls of MPI_Sendrecv, and prints their number in
 * MPI_Finalize. $WITNESS says how it passes calls on:
 *
 *   profile  to the PMPI_ name, as the standard has it
 *   next     to the next definition of the same name
 *   lookup   to the next definition of the PMPI_ name
 *   direct   to what dlsym() finds on the MPI library's handle
 *   hidden   the same by libc's own dlsym(), past every other tool
 *   partial  MPI_Sendrecv as "direct", and the others as "profile"
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every argument of either ABI fits in a word. */
typedef void *word;

#define TWELVE(type)                                                                            \
	type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, \
		type l

int MPI_Init(word argc, word argv);
int MPI_Sendrecv(TWELVE(word));
int MPI_Finalize(void);
__attribute__((weak)) typeof(MPI_Init) PMPI_Init;
__attribute__((weak)) typeof(MPI_Sendrecv) PMPI_Sendrecv;
__attribute__((weak)) typeof(MPI_Finalize) PMPI_Finalize;

static int calls;

static void *onward(const char *profile_name, void *profile_function, bool is_message)
{
	const char *way = getenv("WITNESS") ?: "profile";
	typeof(dlsym) *find = dlsym;
	Dl_info library;

	if (!strcmp(way, "next"))
		return dlsym(RTLD_NEXT, profile_name + 1);
	if (!strcmp(way, "lookup"))
		return dlsym(RTLD_NEXT, profile_name);
	if (!strcmp(way, "profile") || (!strcmp(way, "partial") && !is_message))
		return profile_function;
	if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_processor_name"), &library))
		abort();
	if (!strcmp(way, "hidden"))
		find = dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");
	return find(dlopen(library.dli_fname, RTLD_LAZY), profile_name);
}

#define ONWARD(name, is_message) ((typeof(name) *)onward("P" #name, P##name, is_message))

int MPI_Init(word argc, word argv)
{
	return ONWARD(MPI_Init, false)(argc, argv);
}

int MPI_Sendrecv(TWELVE(word))
{
	calls++;
	return ONWARD(MPI_Sendrecv, true)(TWELVE());
}

int MPI_Finalize(void)
{
	printf("witness saw %d\n", calls);
	fflush(stdout);
	return ONWARD(MPI_Finalize, false)();
}
