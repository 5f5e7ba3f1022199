/* SPDX-License-Identifier: MIT */
/*
 * Every OpenSHMEM function that is wrapped: those of version 1.5, the older names, and Open MPI's
 * shmemx_ types. SHMEM_TABLE expands to a row for each,
 *
 *   SHMEM_ROW(result, name, (parameters), (arguments), begin, arguments of begin...)
 *
 * where "begin" is a function of shmem_front.h. The standard fixes all that is assumed here,
 * but for contexts and teams being handles of one word.
 */
#ifndef PRELOAD_SHMEM_TABLE_H
#define PRELOAD_SHMEM_TABLE_H

/* clang-format off */

/* Types, as X(word in a name, C type). */
#define OLD_INTEGERS(X) X(int, int) X(long, long) X(longlong, long long)
#define FIXED_INTEGERS(X) X(int32, int32_t) X(int64, int64_t)
#define FIXED_UNSIGNED(X) X(uint32, uint32_t) X(uint64, uint64_t)
#define FLOATS(X) X(float, float) X(double, double)
#define COMPLEXES(X) X(complexf, float _Complex) X(complexd, double _Complex)
#define BITWISE_TYPES(X) OLD_INTEGERS(X) FIXED_INTEGERS(X) FIXED_UNSIGNED(X) \
	X(uint, unsigned int) X(ulong, unsigned long) X(ulonglong, unsigned long long)
#define ATOMIC_TYPES(X) BITWISE_TYPES(X) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define WAIT_TYPES(X) ATOMIC_TYPES(X) X(short, short) X(ushort, unsigned short)
#define INTEGERS(X) WAIT_TYPES(X) X(char, char) X(schar, signed char) X(uchar, unsigned char) \
	X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define REALS(X) FLOATS(X) X(longdouble, long double)
/* As X(word in a name, bytes). */
#define WIDTHS(X) X(8, 1) X(16, 2) X(32, 4) X(64, 8) X(128, 16)

#define UNPACK(...) __VA_ARGS__
#define WRITE VERNIER__OP__OP_WRITE
#define READ VERNIER__OP__OP_READ
#define ATOMIC VERNIER__OP__OP_ATOMIC

/* A call to one PE: without a context, as an extension, and in both forms. */
#define PLAIN(result, name, parameters, arguments, ...) \
	SHMEM_ROW(result, shmem_##name, parameters, arguments, __VA_ARGS__, pe)
#define EXTENSION(result, name, parameters, arguments, ...) \
	SHMEM_ROW(result, shmemx_##name, parameters, arguments, __VA_ARGS__, pe)
#define BOTH(result, name, parameters, arguments, ...) \
	PLAIN(result, name, parameters, arguments, __VA_ARGS__) \
	SHMEM_ROW(result, shmem_ctx_##name, (void *context, UNPACK parameters), \
		  (context, UNPACK arguments), __VA_ARGS__, shmem_context_rank(context, pe))

/* Puts and gets. */
#define BLOCK(name, op, size) \
	BOTH(void, name, (void *to, const void *from, size_t count, int pe), (to, from, count, pe), \
	     shmem_transfer_begin, op, count * (size))
#define SIGNALLED(name, size) \
	BOTH(void, name, (void *to, const void *from, size_t count, void *flag, uint64_t signal, \
			  int update, int pe), (to, from, count, flag, signal, update, pe), \
	     shmem_transfer_begin, WRITE, count * (size))
#define STRIDED(name, op, size, far, near) \
	BOTH(void, name, (void *to, const void *from, ptrdiff_t to_step, ptrdiff_t from_step, \
			  size_t count, int pe), (to, from, to_step, from_step, count, pe), \
	     shmem_strided_begin, op, count, size, (far) != 1 ? (far) : (near))
#define BLOCKS(put, get, size) \
	BLOCK(put, WRITE, size) BLOCK(put##_nbi, WRITE, size) \
	BLOCK(get, READ, size) BLOCK(get##_nbi, READ, size) \
	SIGNALLED(put##_signal, size) SIGNALLED(put##_signal_nbi, size)
#define STRIDES(put, get, size) \
	STRIDED(put, WRITE, size, to_step, from_step) STRIDED(get, READ, size, from_step, to_step)

/* One element, by how many values the call takes. */
#define TAKES_0(FORM, result, name, op, type) \
	FORM(result, name, (void *at, int pe), (at, pe), shmem_transfer_begin, op, sizeof(type))
#define TAKES_1(FORM, result, name, op, type) \
	FORM(result, name, (void *at, type value, int pe), (at, value, pe), \
	     shmem_transfer_begin, op, sizeof(type))
#define TAKES_2(FORM, name, type) \
	FORM(type, name, (void *at, type expected, type value, int pe), (at, expected, value, pe), \
	     shmem_transfer_begin, ATOMIC, sizeof(type))
#define ELEMENTS(FORM, word, type) \
	TAKES_1(FORM, void, word##_p, WRITE, type) TAKES_0(FORM, type, word##_g, READ, type)

#define TYPED_TRANSFERS(word, type) ELEMENTS(BOTH, word, type) \
	BLOCKS(word##_put, word##_get, sizeof(type)) STRIDES(word##_iput, word##_iget, sizeof(type))
#define SIZED_TRANSFERS(bits, size) \
	BLOCKS(put##bits, get##bits, size) STRIDES(iput##bits, iget##bits, size)

/* Atomics that fetch, each with the form that fetches later. */
#define FETCHES_0(name, type) TAKES_0(BOTH, type, name, ATOMIC, type) \
	BOTH(void, name##_nbi, (void *old, void *at, int pe), (old, at, pe), \
	     shmem_transfer_begin, ATOMIC, sizeof(type))
#define FETCHES_1(name, type) TAKES_1(BOTH, type, name, ATOMIC, type) \
	BOTH(void, name##_nbi, (void *old, void *at, type value, int pe), (old, at, value, pe), \
	     shmem_transfer_begin, ATOMIC, sizeof(type))
#define FETCHES_2(name, type) TAKES_2(BOTH, name, type) \
	BOTH(void, name##_nbi, (void *old, void *at, type expected, type value, int pe), \
	     (old, at, expected, value, pe), shmem_transfer_begin, ATOMIC, sizeof(type))

#define MOVING_ATOMICS(word, type) TAKES_1(BOTH, void, word##_atomic_set, ATOMIC, type) \
	FETCHES_0(word##_atomic_fetch, type) FETCHES_1(word##_atomic_swap, type)
#define ADDING_ATOMICS(word, type) FETCHES_2(word##_atomic_compare_swap, type) \
	TAKES_0(BOTH, void, word##_atomic_inc, ATOMIC, type) FETCHES_0(word##_atomic_fetch_inc, type) \
	TAKES_1(BOTH, void, word##_atomic_add, ATOMIC, type) FETCHES_1(word##_atomic_fetch_add, type)
#define BITWISE(FORM, word, type) TAKES_1(FORM, void, word##_atomic_and, ATOMIC, type) \
	TAKES_1(FORM, void, word##_atomic_or, ATOMIC, type) \
	TAKES_1(FORM, void, word##_atomic_xor, ATOMIC, type)
#define BITWISE_ATOMICS(word, type) BITWISE(BOTH, word, type) FETCHES_1(word##_atomic_fetch_and, type) \
	FETCHES_1(word##_atomic_fetch_or, type) FETCHES_1(word##_atomic_fetch_xor, type)

#define OLD_MOVING(FORM, word, type) TAKES_1(FORM, void, word##_set, ATOMIC, type) \
	TAKES_0(FORM, type, word##_fetch, ATOMIC, type) TAKES_1(FORM, type, word##_swap, ATOMIC, type)
#define OLD_ADDING(FORM, word, type) TAKES_2(FORM, word##_cswap, type) \
	TAKES_0(FORM, void, word##_inc, ATOMIC, type) TAKES_0(FORM, type, word##_finc, ATOMIC, type) \
	TAKES_1(FORM, void, word##_add, ATOMIC, type) TAKES_1(FORM, type, word##_fadd, ATOMIC, type)
#define OLD_MOVING_ATOMICS(word, type) OLD_MOVING(PLAIN, word, type)
#define OLD_ADDING_ATOMICS(word, type) OLD_ADDING(PLAIN, word, type)

/*
 * Calls that take and give only integers and pointers pass on six words whatever they are.
 * Other libraries have a shmem_free() or shmem_sync() too, and must get what they were sent.
 */
#define WORDS(name, ...) \
	SHMEM_ROW(uintptr_t, name, (uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
				    uintptr_t f), (a, b, c, d, e, f), __VA_ARGS__)
#define WAITS(name) WORDS(name, shmem_wait_begin, false)
#define WAITS_FOR_ALL(name) WORDS(name, shmem_wait_begin, true)
#define TYPED_WAITS(word, type) WAITS(shmem_##word##_wait_until) \
	WAITS(shmem_##word##_wait_until_all) WAITS(shmem_##word##_wait_until_all_vector) \
	WAITS(shmem_##word##_wait_until_any) WAITS(shmem_##word##_wait_until_any_vector) \
	WAITS(shmem_##word##_wait_until_some) WAITS(shmem_##word##_wait_until_some_vector) \
	WAITS(shmem_##word##_wait)

/* Collectives over an active set. */
#define SET int first, int log_stride, int members
#define OVER_SET(name, parameters, arguments, shape, bytes, root) \
	SHMEM_ROW(void, name, (void *to, const void *from, UNPACK parameters, SET, void *sync), \
		  (to, from, UNPACK arguments, first, log_stride, members, sync), \
		  shmem_set_begin, shape, bytes, root, first, log_stride, members)
#define SET_COLLECTIVES(bits, size) \
	OVER_SET(shmem_broadcast##bits, (size_t count, int root), (count, root), SHMEM_FROM_ROOT, \
		 count * (size), root) \
	OVER_SET(shmem_collect##bits, (size_t count), (count), SHMEM_IRREGULAR, count * (size), 0) \
	OVER_SET(shmem_fcollect##bits, (size_t count), (count), SHMEM_ONCE, count * (size), 0) \
	OVER_SET(shmem_alltoall##bits, (size_t count), (count), SHMEM_TO_EACH, count * (size), 0) \
	OVER_SET(shmem_alltoalls##bits, (ptrdiff_t to_step, ptrdiff_t from_step, size_t count), \
		 (to_step, from_step, count), SHMEM_TO_EACH, count * (size), 0)
#define SET_BARRIER(name) WORDS(name, shmem_set_begin, SHMEM_ONCE, 0, 0, (int)a, (int)b, (int)c)
#define TO_ALL(name, type) \
	SHMEM_ROW(void, name##_to_all, (void *to, const void *from, int count, SET, void *work, \
					void *sync), \
		  (to, from, count, first, log_stride, members, work, sync), shmem_set_begin, \
		  SHMEM_ONCE, (count > 0 ? count : 0) * sizeof(type), 0, first, log_stride, members)

/* Collectives over a team. */
#define OVER_TEAM(name, parameters, arguments, shape, bytes, root) \
	SHMEM_ROW(int, name, (void *team, void *to, const void *from, UNPACK parameters), \
		  (team, to, from, UNPACK arguments), shmem_team_begin, shape, bytes, root, team)
#define TEAM_MOVES(before, after, size) \
	OVER_TEAM(before##broadcast##after, (size_t count, int root), (count, root), SHMEM_FROM_ROOT, \
		  count * (size), root) \
	OVER_TEAM(before##collect##after, (size_t count), (count), SHMEM_IRREGULAR, count * (size), 0) \
	OVER_TEAM(before##fcollect##after, (size_t count), (count), SHMEM_ONCE, count * (size), 0) \
	OVER_TEAM(before##alltoall##after, (size_t count), (count), SHMEM_TO_EACH, count * (size), 0) \
	OVER_TEAM(before##alltoalls##after, (ptrdiff_t to_step, ptrdiff_t from_step, size_t count), \
		  (to_step, from_step, count), SHMEM_TO_EACH, count * (size), 0)
#define TYPED_TEAM_MOVES(word, type) TEAM_MOVES(shmem_##word##_, , sizeof(type))
#define REDUCE(name, type) \
	OVER_TEAM(name##_reduce, (size_t count), (count), SHMEM_ONCE, count * sizeof(type), 0)

/* Reductions, of either kind. */
#define SUMS(KIND, stem, type) KIND(stem##_sum, type) KIND(stem##_prod, type)
#define EXTREMES(KIND, stem, type) KIND(stem##_min, type) KIND(stem##_max, type)
#define BITS(KIND, stem, type) KIND(stem##_and, type) KIND(stem##_or, type) KIND(stem##_xor, type)
#define COMPLEX_REDUCTIONS(word, type) SUMS(TO_ALL, shmem_##word, type) SUMS(REDUCE, shmem_##word, type)
#define REAL_REDUCTIONS(word, type) COMPLEX_REDUCTIONS(word, type) \
	EXTREMES(TO_ALL, shmem_##word, type) EXTREMES(REDUCE, shmem_##word, type)
#define INTEGER_REDUCTIONS(word, type) REAL_REDUCTIONS(word, type) \
	BITS(TO_ALL, shmem_##word, type) BITS(REDUCE, shmem_##word, type)

#define EXTENDED_ELEMENTS(word, type) ELEMENTS(EXTENSION, word, type) SUMS(TO_ALL, shmemx_##word, type) \
	EXTREMES(TO_ALL, shmemx_##word, type) BITS(TO_ALL, shmemx_##word, type)
#define EXTENDED_ADDING(word, type) OLD_MOVING(EXTENSION, word, type) OLD_ADDING(EXTENSION, word, type) \
	WAITS(shmemx_##word##_wait) WAITS(shmemx_##word##_wait_until)
#define EXTENDED_BITWISE(word, type) BITWISE(EXTENSION, word, type) \
	TAKES_1(EXTENSION, type, word##_atomic_fetch_and, ATOMIC, type) \
	TAKES_1(EXTENSION, type, word##_atomic_fetch_or, ATOMIC, type) \
	TAKES_1(EXTENSION, type, word##_atomic_fetch_xor, ATOMIC, type)

#define SHMEM_TABLE \
	INTEGERS(TYPED_TRANSFERS) REALS(TYPED_TRANSFERS) WIDTHS(SIZED_TRANSFERS) \
	BLOCKS(putmem, getmem, 1) \
	ATOMIC_TYPES(MOVING_ATOMICS) FLOATS(MOVING_ATOMICS) ATOMIC_TYPES(ADDING_ATOMICS) \
	BITWISE_TYPES(BITWISE_ATOMICS) \
	OLD_INTEGERS(OLD_MOVING_ATOMICS) FLOATS(OLD_MOVING_ATOMICS) OLD_INTEGERS(OLD_ADDING_ATOMICS) \
	TAKES_1(PLAIN, long, swap, ATOMIC, long) \
	\
	SET_COLLECTIVES(32, 4) SET_COLLECTIVES(64, 8) \
	SET_BARRIER(shmem_barrier) SET_BARRIER(shmem_sync) SET_BARRIER(shmem_sync_deprecated) \
	WORDS(shmem_barrier_all, shmem_world_begin, SHMEM_ONCE, 0) \
	WORDS(shmem_sync_all, shmem_world_begin, SHMEM_ONCE, 0) \
	WORDS(shmem_team_sync, shmem_team_begin, SHMEM_ONCE, 0, 0, (void *)a) \
	INTEGERS(TYPED_TEAM_MOVES) REALS(TYPED_TEAM_MOVES) TEAM_MOVES(shmem_, mem, 1) \
	INTEGERS(INTEGER_REDUCTIONS) REALS(REAL_REDUCTIONS) COMPLEXES(COMPLEX_REDUCTIONS) \
	\
	WAIT_TYPES(TYPED_WAITS) WAITS(shmem_wait) WAITS(shmem_wait_until) WAITS(shmem_signal_wait_until) \
	WAITS(shmem_quiet) WAITS(shmem_ctx_quiet) WAITS(shmem_fence) WAITS(shmem_ctx_fence) \
	WAITS(shmem_set_lock) WAITS(shmem_clear_lock) WAITS(shmem_test_lock) \
	WAITS(shmem_ctx_create) WAITS(shmem_global_exit) \
	WAITS_FOR_ALL(shmem_malloc) WAITS_FOR_ALL(shmem_malloc_with_hints) WAITS_FOR_ALL(shmem_calloc) \
	WAITS_FOR_ALL(shmem_align) WAITS_FOR_ALL(shmem_realloc) WAITS_FOR_ALL(shmem_free) \
	WAITS_FOR_ALL(shmalloc) WAITS_FOR_ALL(shmemalign) WAITS_FOR_ALL(shrealloc) WAITS_FOR_ALL(shfree) \
	SHMEM_ROW(int, shmem_team_split_strided, (void *team, int first, int stride, int members, \
						  const void *config, long mask, void *made), \
		  (team, first, stride, members, config, mask, made), shmem_split_begin, team) \
	SHMEM_ROW(int, shmem_team_split_2d, (void *team, int width, const void *x_config, long x_mask, \
					     void *x_made, const void *y_config, long y_mask, \
					     void *y_made), \
		  (team, width, x_config, x_mask, x_made, y_config, y_mask, y_made), \
		  shmem_split_begin, team) \
	\
	FIXED_INTEGERS(EXTENDED_ELEMENTS) EXTENDED_ELEMENTS(int16, int16_t) \
	FIXED_INTEGERS(EXTENDED_ADDING) FIXED_INTEGERS(EXTENDED_BITWISE) FIXED_UNSIGNED(EXTENDED_BITWISE) \
	WORDS(shmemx_alltoall_global_nb, shmem_world_begin, SHMEM_TO_EACH, c) \
	WAITS_FOR_ALL(shmemx_malloc_with_hint)

/* These change what the front end knows, so shmem_life.c has their wrappers. */
#define SHMEM_LIFE_TABLE \
	WAITS(shmem_init) WAITS(shmem_init_thread) WAITS(start_pes) WAITS(shmem_finalize) \
	WAITS(shmem_pcontrol) WAITS(shmem_team_create_ctx) WAITS(shmem_team_destroy) \
	WAITS(shmem_ctx_destroy)

/* clang-format on */

#endif
