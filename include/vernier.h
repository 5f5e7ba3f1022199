/* SPDX-License-Identifier: MIT */
/*
 * Name the phases of a program for Vernier, and read what it has counted so far.
 *
 * For C89 and later, and C++. No link flag is needed: the calls look for libvernier in the
 * running process, and do nothing where it is not. Any thread may call them, before MPI_Init()
 * too, but no signal handler. Documentation/patterns.md has examples.
 *
 * Every header works with every library, older or newer: numbers keep their meaning, and
 * structures that begin with their size grow only at the end.
 */
#ifndef VERNIER_H
#define VERNIER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum vernier_histogram {
	/* A value for each message. Times are in nanoseconds, and need the "timing" level. */
	VERNIER_SIZES = 0,
	VERNIER_DURATIONS = 1,
	VERNIER_GAPS = 2,
	/* A value for each instance of a pattern that has ended. */
	VERNIER_INSTANCE_DURATIONS = 3,
	VERNIER_INSTANCE_BYTES = 4,
	VERNIER_PARTNERS = 5,
	VERNIER_FAN_IN = 6,
	VERNIER_RANK_DISTANCES = 7, /* a value for each partner of an instance */
	/* A value for each message of a pattern whose data has gaps. */
	VERNIER_BLOCK_BYTES = 8,
	VERNIER_STRIDE_BYTES = 9
};

/* One message can be seen at several layers, so they are never added up. */
enum vernier_layer {
	VERNIER_LAYER_TOP = 0, /* OpenSHMEM if the process has started it, or else MPI, or verbs */
	VERNIER_LAYER_VERBS = 1,
	VERNIER_LAYER_MPI = 2,
	VERNIER_LAYER_SHMEM = 3
};

enum vernier_op {
	VERNIER_OP_OUTBOUND = 0, /* all but receives */
	VERNIER_OP_SEND = 1,
	VERNIER_OP_WRITE = 2,
	VERNIER_OP_READ = 3,
	VERNIER_OP_ATOMIC = 4,
	VERNIER_OP_RECV = 5, /* of MPI, at the "timing" level only */
	VERNIER_OP_COLLECTIVE = 6
};

#define VERNIER_ANY_PEER (-1)

enum vernier_flag {
	VERNIER_NESTED = 1, /* take in the patterns inside the one that is named */
	VERNIER_PARTIAL = 2 /* give what there is, in place of VERNIER_NOT_RECORDED */
};

enum vernier_error {
	VERNIER_INACTIVE = -1, /* the library is not loaded, or does not record this process */
	VERNIER_INVALID = -2, /* a bad argument */
	VERNIER_UNSUPPORTED = -3, /* the library is older than something in the query */
	VERNIER_NOT_RECORDED = -4, /* the level, the dimensions or a limit left out what it needs */
	VERNIER_NO_MEMORY = -5
};

/* Start from vernier_query_init(), which selects the sizes of all that the process has sent. */
struct vernier_query {
	uint32_t size; /* of this structure */
	int32_t histogram; /* enum vernier_histogram */
	int32_t layer; /* enum vernier_layer */
	int32_t op; /* enum vernier_op; only for the first three histograms, as is the peer */
	int32_t peer; /* a world rank, or VERNIER_ANY_PEER */
	uint32_t flags; /* enum vernier_flag */
	/*
	 * "halo" wherever it is nested, "step/halo" directly inside "step", "/halo" outermost.
	 * "" is what lies outside every pattern, and NULL is everything.
	 */
	const char *pattern;
};

/* "count" values from "lowest" to "highest", both included, which add up to "sum". */
struct vernier_bucket {
	uint64_t lowest;
	uint64_t highest;
	uint64_t count;
	uint64_t sum;
};

/* The totals of one peer's histogram: for sizes, its messages and their bytes. */
struct vernier_peer {
	int64_t rank;
	uint64_t count;
	uint64_t sum;
};

#if defined(VERNIER_BUILDING_LIBRARY)
#define VERNIER_API __attribute__((visibility("default")))
#elif defined(__GNUC__)
#define VERNIER_API static __inline__
#else
#define VERNIER_API static
#endif

/* Begin an instance of the pattern @name, which is copied. Patterns nest, in each thread. */
VERNIER_API void vernier_pattern_begin(const char *name);

/* The same for a name of @length bytes, which needs no NUL. */
VERNIER_API void vernier_pattern_begin_n(const char *name, size_t length);

/* End this thread's innermost instance. One end too many is ignored, with one warning. */
VERNIER_API void vernier_pattern_end(void);

/* Whether this process is being recorded. */
VERNIER_API int vernier_active(void);

#ifndef VERNIER_BUILDING_LIBRARY
/* The library does not export this one: only the caller knows how large its structure is. */
VERNIER_API void vernier_query_init(struct vernier_query *query);
#endif

/*
 * Add up what @query selects, over all threads, and store the first @capacity buckets that are
 * not empty, lowest first. Returns how many there are, which may be more, or a vernier_error.
 * A message that another thread is just counting may be in a count and not yet in its sum.
 */
VERNIER_API int vernier_histogram_read(const struct vernier_query *query,
				       struct vernier_bucket *buckets, int capacity);

/* The same, by peer in place of by bucket, lowest rank first. */
VERNIER_API int vernier_peers_read(const struct vernier_query *query, struct vernier_peer *peers,
				   int capacity);

/* The rest is how the calls find the library. */

/* The library's "vernier_entry_points". A later member is there only if "size" covers it. */
struct vernier_entry_table {
	size_t size;
	void (*pattern_begin_n)(const char *name, size_t length);
	void (*pattern_end)(void);
	int (*active)(void);
	int (*histogram_read)(const struct vernier_query *query, struct vernier_bucket *buckets,
			      int capacity);
	int (*peers_read)(const struct vernier_query *query, struct vernier_peer *peers,
			  int capacity);
};

#ifdef __cplusplus
}
#endif

#ifndef VERNIER_BUILDING_LIBRARY

#ifdef __cplusplus
#define VERNIER_CAST(type, value) static_cast<type>(value)
#else
#define VERNIER_CAST(type, value) ((type)(value))
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
#define VERNIER_NULL nullptr
#else
#define VERNIER_NULL NULL
#endif

#if !defined(__linux__)

VERNIER_API const void *vernier_entry_find(void)
{
	return VERNIER_NULL;
}

#elif !defined(__GLIBC__) || __GLIBC__ > 2 || __GLIBC_MINOR__ >= 34 || !defined(__GNUC__)

#include <dlfcn.h>

/* Not a weak symbol, which most linkers settle as absent in a position-dependent program. */
VERNIER_API const void *vernier_entry_find(void)
{
	return dlsym(VERNIER_NULL, "vernier_entry_points");
}

#elif defined(__x86_64__) && defined(__LP64__)

/* Here dlsym() would need -ldl. GNU ld leaves a weak symbol to the loader if the GOT is used. */
VERNIER_API const void *vernier_entry_find(void)
{
	const void *table;

	__asm__(".weak vernier_entry_points\n\t"
		"{movq vernier_entry_points@GOTPCREL(%%rip), %0"
		"|mov %0, QWORD PTR vernier_entry_points@GOTPCREL[rip]}"
		: "=r"(table));
	return table;
}

#else

extern const struct vernier_entry_table vernier_entry_points
	__attribute__((__weak__, __visibility__("default")));

VERNIER_API const void *vernier_entry_find(void)
{
	return &vernier_entry_points;
}

#endif

/* The library's table, or NULL. It is looked for once in each source file. */
VERNIER_API const struct vernier_entry_table *vernier_entry(void)
{
#ifdef __ATOMIC_RELAXED
	static const void *kept;
	const void *table = __atomic_load_n(&kept, __ATOMIC_RELAXED);

	if (!table) {
		table = vernier_entry_find();
		table = table ? table : &kept;
		__atomic_store_n(&kept, table, __ATOMIC_RELAXED);
	}
	if (table == &kept)
		return VERNIER_NULL;
#else
	const void *table = vernier_entry_find();
#endif
	return VERNIER_CAST(const struct vernier_entry_table *, table);
}

VERNIER_API void vernier_pattern_begin_n(const char *name, size_t length)
{
	if (vernier_entry())
		vernier_entry()->pattern_begin_n(name, length);
}

VERNIER_API void vernier_pattern_begin(const char *name)
{
	if (vernier_entry())
		vernier_entry()->pattern_begin_n(name, name ? strlen(name) : 0);
}

VERNIER_API void vernier_pattern_end(void)
{
	if (vernier_entry())
		vernier_entry()->pattern_end();
}

VERNIER_API int vernier_active(void)
{
	return vernier_entry() && vernier_entry()->active();
}

VERNIER_API void vernier_query_init(struct vernier_query *query)
{
	memset(query, 0, sizeof(*query));
	query->size = sizeof(*query);
	query->peer = VERNIER_ANY_PEER;
}

VERNIER_API int vernier_histogram_read(const struct vernier_query *query,
				       struct vernier_bucket *buckets, int capacity)
{
	if (!vernier_entry())
		return VERNIER_INACTIVE;
	return vernier_entry()->histogram_read(query, buckets, capacity);
}

VERNIER_API int vernier_peers_read(const struct vernier_query *query, struct vernier_peer *peers,
				   int capacity)
{
	if (!vernier_entry())
		return VERNIER_INACTIVE;
	return vernier_entry()->peers_read(query, peers, capacity);
}

#undef VERNIER_CAST
#undef VERNIER_NULL
#endif

#undef VERNIER_API
#endif
