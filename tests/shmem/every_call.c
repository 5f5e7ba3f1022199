// SPDX-License-Identifier: MIT
/*
 * Every family of Open MPI's OpenSHMEM, through its own header, on three PEs. After each call it
 * checks the result, and that Vernier counted exactly one message of the right kind and size.
 * Prints "OP SOURCE DESTINATION MESSAGES BYTES" for what it sent, and "wrong: ..." for a fault.
 */
#include <complex.h>
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <vernier.h>

#define COUNT 3
#define ROOM 1024
#define NO_OP VERNIER_OP_OUTBOUND

static struct vernier_peer expected[VERNIER_OP_COLLECTIVE + 1];
static unsigned long digest;
static int me, next;
static void *far;
static _Alignas(16) char near[ROOM];
static shmem_ctx_t context;
static long sync_array[SHMEM_SYNC_SIZE], barrier_array[SHMEM_SYNC_SIZE], lock;

static void wrong(const char *what)
{
	printf("wrong: %s on PE %d\n", what, me);
}

static struct vernier_peer counted(int op)
{
	struct vernier_peer total = { 0 };
	struct vernier_bucket buckets[16];
	struct vernier_query query;

	vernier_query_init(&query);
	query.op = op;
	query.peer = op && op != VERNIER_OP_COLLECTIVE ? next : VERNIER_ANY_PEER;
	for (int i = vernier_histogram_read(&query, buckets, 16); i-- > 0;) {
		total.count += buckets[i].count;
		total.sum += buckets[i].sum;
	}
	return total;
}

static void expect(const char *call, int op, size_t bytes)
{
	const int ops[] = { op, VERNIER_OP_OUTBOUND };

	for (int i = 0; op != NO_OP && i < 2; i++) {
		expected[ops[i]].count++;
		expected[ops[i]].sum += bytes;
	}
	for (int i = 0; vernier_active() && i < 2; i++) {
		struct vernier_peer found = counted(ops[i]);

		if (found.count != expected[ops[i]].count || found.sum != expected[ops[i]].sum)
			wrong(call);
		expected[ops[i]] = found;
	}
}

#define CALL(op, bytes, call) (call, expect(#call, op, bytes))
#define GIVES(op, bytes, call, value) CALL(op, bytes, ((call) == (value) ? (void)0 : wrong(#call)))
#define BOTH(op, bytes, name, ...)                                        \
	(CALL(op, bytes, shmem_##name(__VA_ARGS__, next)), shmem_quiet(), \
	 CALL(op, bytes, shmem_ctx_##name(context, __VA_ARGS__, next)), shmem_ctx_quiet(context))
#define BOTH_GIVE(op, type, first, second, name, ...)                             \
	(GIVES(op, sizeof(type), shmem_##name(__VA_ARGS__, next), (type)(first)), \
	 GIVES(op, sizeof(type), shmem_ctx_##name(context, __VA_ARGS__, next), (type)(second)))

#define BLOCKS(put, get, size)                                                      \
	BOTH(VERNIER_OP_WRITE, COUNT *(size), put, far, (void *)near, COUNT);       \
	BOTH(VERNIER_OP_WRITE, COUNT *(size), put##_nbi, far, (void *)near, COUNT); \
	BOTH(VERNIER_OP_READ, COUNT *(size), get, (void *)near, far, COUNT);        \
	BOTH(VERNIER_OP_READ, COUNT *(size), get##_nbi, (void *)near, far, COUNT)
#define STRIDES(put, get, size)                                                     \
	BOTH(VERNIER_OP_WRITE, COUNT *(size), put, far, (void *)near, 2, 1, COUNT); \
	BOTH(VERNIER_OP_READ, COUNT *(size), get, (void *)near, far, 1, 2, COUNT)
#define SIZED(bits)                               \
	BLOCKS(put##bits, get##bits, (bits) / 8); \
	STRIDES(iput##bits, iget##bits, (bits) / 8)
#define TYPED(word, type)                                                \
	BOTH(VERNIER_OP_WRITE, sizeof(type), word##_p, far, (type)42.5); \
	BOTH_GIVE(VERNIER_OP_READ, type, 42.5, 42.5, word##_g, far);     \
	BLOCKS(word##_put, word##_get, sizeof(type));                    \
	STRIDES(word##_iput, word##_iget, sizeof(type))

static void put_and_get_fixed(void)
{
	TYPED(int8, int8_t);
	TYPED(int16, int16_t);
	TYPED(int32, int32_t);
	TYPED(int64, int64_t);
	TYPED(uint8, uint8_t);
	TYPED(uint16, uint16_t);
	TYPED(uint32, uint32_t);
	TYPED(uint64, uint64_t);
	SIZED(8);
	SIZED(16);
	SIZED(32);
	SIZED(64);
	SIZED(128);
	BLOCKS(putmem, getmem, 1);
	BOTH(VERNIER_OP_WRITE, 0, putmem, far, near, 0);
}

static void put_and_get_native(void)
{
	TYPED(float, float);
	TYPED(double, double);
	TYPED(longdouble, long double);
	TYPED(char, char);
	TYPED(schar, signed char);
	TYPED(short, short);
	TYPED(int, int);
	TYPED(long, long);
	TYPED(longlong, long long);
	TYPED(uchar, unsigned char);
	TYPED(ushort, unsigned short);
	TYPED(uint, unsigned int);
	TYPED(ulong, unsigned long);
	TYPED(ulonglong, unsigned long long);
	TYPED(size, size_t);
	TYPED(ptrdiff, ptrdiff_t);
}

#define ATOMIC(type, name, ...) BOTH(VERNIER_OP_ATOMIC, sizeof(type), name, __VA_ARGS__)
#define FETCHES(type, ...) BOTH_GIVE(VERNIER_OP_ATOMIC, type, __VA_ARGS__)
/* Open MPI 4.1.4 gets bitwise atomics wrong, so results are only compared with a bare run's. */
#define DIGESTS(type, name, value)                                   \
	CALL(VERNIER_OP_ATOMIC, sizeof(type),                        \
	     digest = 31 * digest + shmem_##name(far, value, next)); \
	CALL(VERNIER_OP_ATOMIC, sizeof(type),                        \
	     digest = 31 * digest + shmem_ctx_##name(context, far, value, next))
#define MOVING(word, type)                                             \
	ATOMIC(type, word##_atomic_set, far, (type)1.5);               \
	FETCHES(type, 1.5, 7.25, word##_atomic_swap, far, (type)7.25); \
	FETCHES(type, 7.25, 7.25, word##_atomic_fetch, far)
/* Open MPI 4.1.4 overruns its own stack in a compare-and-swap of 32 bits, so none is made. */
#define INTEGER(word, type)                                                   \
	MOVING(word, type);                                                   \
	if (sizeof(type) == 8)                                                \
		FETCHES(type, 7, 10, word##_atomic_compare_swap, far, 7, 10); \
	else                                                                  \
		ATOMIC(type, word##_atomic_set, far, 10);                     \
	FETCHES(type, 10, 11, word##_atomic_fetch_inc, far);                  \
	FETCHES(type, 12, 15, word##_atomic_fetch_add, far, 3);               \
	ATOMIC(type, word##_atomic_inc, far);                                 \
	ATOMIC(type, word##_atomic_add, far, 5);                              \
	FETCHES(type, 30, 30, word##_atomic_fetch, far);                      \
	DIGESTS(type, word##_atomic_fetch_and, 15);                           \
	DIGESTS(type, word##_atomic_fetch_or, 1);                             \
	DIGESTS(type, word##_atomic_fetch_xor, 8);                            \
	ATOMIC(type, word##_atomic_and, far, 3);                              \
	ATOMIC(type, word##_atomic_or, far, 64);                              \
	ATOMIC(type, word##_atomic_xor, far, 1);                              \
	DIGESTS(type, word##_atomic_swap, 0)
#define OLD(type, call) (CALL(VERNIER_OP_ATOMIC, sizeof(type), call), shmem_quiet())
#define OLD_GIVES(type, call, value) GIVES(VERNIER_OP_ATOMIC, sizeof(type), call, (type)(value))
#define OLD_MOVING(stem, type)                                    \
	OLD(type, stem##_set(far, (type)2.5, next));              \
	OLD_GIVES(type, stem##_swap(far, (type)4.75, next), 2.5); \
	OLD_GIVES(type, stem##_fetch(far, next), 4.75)
#define OLD_INTEGER(stem, type)                                    \
	OLD_MOVING(stem, type);                                    \
	if (sizeof(type) == 8)                                     \
		OLD_GIVES(type, stem##_cswap(far, 4, 9, next), 4); \
	else                                                       \
		OLD(type, stem##_set(far, 9, next));               \
	OLD(type, stem##_inc(far, next));                          \
	OLD(type, stem##_add(far, 10, next));                      \
	OLD_GIVES(type, stem##_finc(far, next), 20);               \
	OLD_GIVES(type, stem##_fadd(far, 2, next), 21)

static void atomics(void)
{
	MOVING(float, float);
	MOVING(double, double);
	INTEGER(int, int);
	INTEGER(long, long);
	INTEGER(longlong, long long);
	INTEGER(uint, unsigned int);
	INTEGER(ulong, unsigned long);
	INTEGER(ulonglong, unsigned long long);
	OLD_MOVING(shmem_float, float);
	OLD_MOVING(shmem_double, double);
	OLD_INTEGER(shmem_int, int);
	OLD_INTEGER(shmem_long, long);
	OLD_INTEGER(shmem_longlong, long long);
	OLD_INTEGER(shmemx_int32, int32_t);
	OLD_INTEGER(shmemx_int64, int64_t);
}

#define COLLECTIVE(bytes, call)                    \
	(CALL(VERNIER_OP_COLLECTIVE, bytes, call), \
	 CALL(VERNIER_OP_COLLECTIVE, 0, shmem_barrier_all()))
#define ALL 0, 0, 3

static void collectives(void)
{
	static double _Complex complex_work[ROOM], term, product;
	static long from[16], to[16], work[ROOM];

	from[0] = me + 1;
	term = me + I;
	COLLECTIVE(0, shmem_sync_all());
	COLLECTIVE(me == 1 ? 24 : 0, shmem_broadcast64(to, from, 3, 1, ALL, sync_array));
	COLLECTIVE(4 * (me + 1), shmem_collect32(to, from, me + 1, ALL, sync_array));
	COLLECTIVE(16, shmem_fcollect64(to, from, 2, ALL, sync_array));
	COLLECTIVE(3 * 8, shmem_alltoall32(to, from, 2, ALL, sync_array));
	COLLECTIVE(3 * 8, shmem_alltoalls64(to, from, 2, 3, 1, ALL, sync_array));
	COLLECTIVE(16,
		   shmem_complexd_prod_to_all(&product, &term, 1, ALL, complex_work, sync_array));
	COLLECTIVE(40, shmem_long_sum_to_all(to, from, 5, ALL, work, sync_array));
	if (to[0] != 6 || product != I * (1 + I) * (2 + I))
		wrong("a reduction");
	if (me != 1) {
		CALL(VERNIER_OP_COLLECTIVE, me ? 28 : 0,
		     shmem_broadcast32(to, from, 7, 1, 0, 1, 2, sync_array));
		CALL(VERNIER_OP_COLLECTIVE, 0, shmem_barrier(0, 1, 2, barrier_array));
	}
}

/* Open MPI makes these of its own public puts, atomics and barriers. */
static void no_messages(void)
{
	static int flag = 1;
	void *block;

	CALL(NO_OP, 0, shmem_set_lock(&lock));
	CALL(NO_OP, 0, shmem_clear_lock(&lock));
	CALL(NO_OP, 0, block = shmem_calloc(1, 8));
	CALL(NO_OP, 0, block = shmem_realloc(block, 64));
	CALL(NO_OP, 0, shmem_free(block));
	CALL(NO_OP, 0, shfree(shmalloc(8)));
	CALL(NO_OP, 0, shmem_int_wait_until(&flag, SHMEM_CMP_EQ, 1));
	CALL(NO_OP, 0, shmem_fence());
}

static void strided_phase(void)
{
	vernier_pattern_begin("column");
	CALL(VERNIER_OP_WRITE, 32, shmem_double_iput(far, (void *)near, 10, 1, 4, next));
	CALL(VERNIER_OP_READ, 5, shmem_getmem(near, far, 5, next));
	CALL(VERNIER_OP_COLLECTIVE, 0, shmem_barrier_all());
	vernier_pattern_end();
}

int main(void)
{
	static const char *const names[] = { [VERNIER_OP_WRITE] = "write", "read", "atomic" };

	for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
		sync_array[i] = barrier_array[i] = SHMEM_SYNC_VALUE;
	shmem_init();
	me = shmem_my_pe();
	next = (me + 1) % shmem_n_pes();
	far = shmem_align(16, ROOM);
	if (shmem_ctx_create(0, &context))
		wrong("shmem_ctx_create");
	put_and_get_fixed();
	put_and_get_native();
	atomics();
	no_messages();
	collectives();
	strided_phase();
	shmem_ctx_destroy(context);
	shmem_finalize();
	expect("shmem_finalize", NO_OP, 0);
	for (int op = VERNIER_OP_WRITE; op <= VERNIER_OP_ATOMIC; op++)
		printf("%s %d %d %lu %lu\n", names[op], me, next, (unsigned long)expected[op].count,
		       (unsigned long)expected[op].sum);
	printf("digest %d %lu\n", me, digest);
	return 0;
}
