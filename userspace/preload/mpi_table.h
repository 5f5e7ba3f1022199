/* SPDX-License-Identifier: MIT */
/*
 * Every MPI function that is wrapped. Its two exported names, its index and its name in the
 * segment all come from its row:
 *
 *   CALL(name, number of arguments, handler, flags and the handler's detail)
 *   FAST(the same, and the wrapper in mpi_fast.c that takes the common cases first)
 */
#ifndef PRELOAD_MPI_TABLE_H
#define PRELOAD_MPI_TABLE_H

/* clang-format off */

/* The large-count form follows the call itself, and is recorded under that one's name. */
#define SIZED(CALL, name, arity, handler, flags) \
	CALL(name, arity, handler, flags) \
	CALL(name##_c, arity, handler, (flags) | CALL_LARGE)

#define FAST_SIZED(CALL, FAST, name, arity, handler, flags, wrapper) \
	FAST(name, arity, handler, flags, wrapper) \
	CALL(name##_c, arity, handler, (flags) | CALL_LARGE)

#define SEND_MODE(CALL, FAST, Name, name) \
	FAST_SIZED(CALL, FAST, MPI_##Name, 6, mpi_send, 0, send) \
	FAST_SIZED(CALL, FAST, MPI_I##name, 7, mpi_send, CALL_IMMEDIATE, isend) \
	SIZED(CALL, MPI_##Name##_init, 7, mpi_send, CALL_PERSISTENT)

/* Open MPI 4 has the persistent forms as an extension. */
#define COLLECTIVE_FORMS(FORM, CALL, Name, name, arity, immediate, persistent, shape) \
	FORM(CALL, MPI_##Name, arity, mpi_collective, shape) \
	FORM(CALL, MPI_I##name, immediate, mpi_collective, (shape) | CALL_IMMEDIATE) \
	FORM(CALL, MPI_##Name##_init, persistent, mpi_collective, (shape) | CALL_PERSISTENT) \
	CALL(MPIX_##Name##_init, persistent, mpi_collective, (shape) | CALL_PERSISTENT)

#define UNSIZED(CALL, ...) CALL(__VA_ARGS__)
#define COLLECTIVE(CALL, ...) COLLECTIVE_FORMS(SIZED, CALL, __VA_ARGS__)

#define FILE_FORMS(CALL, name, arity, begin) \
	SIZED(CALL, name, arity, mpi_mark, 0) \
	SIZED(CALL, name##_begin, begin, mpi_mark, 0) \
	CALL(name##_end, 3, mpi_mark, 0)

#define FILE_ACCESS(CALL, name) \
	FILE_FORMS(CALL, name##_all, 5, 4) \
	FILE_FORMS(CALL, name##_at_all, 6, 5) \
	FILE_FORMS(CALL, name##_ordered, 5, 4)

#define MPI_TABLE(CALL, FAST) \
	CALL(MPI_Init, 2, mpi_init, CALL_ALWAYS | CALL_STARTS) \
	CALL(MPI_Init_thread, 4, mpi_init, CALL_ALWAYS | CALL_STARTS) \
	CALL(MPI_Finalize, 0, mpi_finalize, CALL_ALWAYS) \
	CALL(MPI_Session_init, 3, mpi_session_init, CALL_ALWAYS | CALL_STARTS) \
	CALL(MPI_Session_finalize, 1, mpi_session_finalize, CALL_ALWAYS) \
	CALL(MPI_Abort, 2, mpi_mark, 0) \
	/* Variadic: what the registers hold is passed on, for tools that expect more. */ \
	CALL(MPI_Pcontrol, 6, mpi_pcontrol, 0) \
	\
	SEND_MODE(CALL, FAST, Send, send) \
	SEND_MODE(CALL, FAST, Bsend, bsend) \
	SEND_MODE(CALL, FAST, Ssend, ssend) \
	SEND_MODE(CALL, FAST, Rsend, rsend) \
	CALL(MPI_Psend_init, 9, mpi_send, CALL_PERSISTENT | CALL_PARTITIONED) \
	FAST_SIZED(CALL, FAST, MPI_Recv, 7, mpi_receive, 0, recv) \
	FAST_SIZED(CALL, FAST, MPI_Irecv, 7, mpi_receive, CALL_IMMEDIATE, irecv) \
	SIZED(CALL, MPI_Recv_init, 7, mpi_receive, CALL_PERSISTENT) \
	CALL(MPI_Precv_init, 9, mpi_receive, CALL_PERSISTENT | CALL_PARTITIONED) \
	FAST_SIZED(CALL, FAST, MPI_Sendrecv, 12, mpi_exchange, 0, sendrecv) \
	SIZED(CALL, MPI_Isendrecv, 12, mpi_exchange, CALL_IMMEDIATE) \
	SIZED(CALL, MPI_Sendrecv_replace, 9, mpi_exchange, CALL_REPLACES) \
	SIZED(CALL, MPI_Isendrecv_replace, 9, mpi_exchange, CALL_REPLACES | CALL_IMMEDIATE) \
	CALL(MPI_Probe, 4, mpi_probe, 0) \
	CALL(MPI_Mprobe, 5, mpi_match, 0) \
	CALL(MPI_Improbe, 6, mpi_match, CALL_IMMEDIATE) \
	SIZED(CALL, MPI_Mrecv, 5, mpi_receive_matched, 0) \
	SIZED(CALL, MPI_Imrecv, 5, mpi_receive_matched, CALL_IMMEDIATE) \
	\
	FAST(MPI_Start, 1, mpi_start, COMPLETES_ONE, start) \
	FAST(MPI_Startall, 2, mpi_start, COMPLETES_ALL, startall) \
	CALL(MPI_Request_free, 1, mpi_request_free, 0) \
	FAST(MPI_Wait, 2, mpi_complete, COMPLETES_ONE, wait) \
	FAST(MPI_Waitall, 3, mpi_complete, COMPLETES_ALL, waitall) \
	FAST(MPI_Waitany, 4, mpi_complete, COMPLETES_ANY, waitany) \
	FAST(MPI_Waitsome, 5, mpi_complete, COMPLETES_SOME, waitany) \
	FAST(MPI_Test, 3, mpi_complete, COMPLETES_ONE | CALL_IMMEDIATE, test) \
	FAST(MPI_Testall, 4, mpi_complete, COMPLETES_ALL | CALL_IMMEDIATE, test) \
	FAST(MPI_Testany, 5, mpi_complete, COMPLETES_ANY | CALL_IMMEDIATE, test) \
	FAST(MPI_Testsome, 5, mpi_complete, COMPLETES_SOME | CALL_IMMEDIATE, test) \
	\
	COLLECTIVE_FORMS(UNSIZED, CALL, Barrier, barrier, 1, 2, 3, SHAPE_BARRIER) \
	COLLECTIVE(CALL, Bcast, bcast, 5, 6, 7, SHAPE_BCAST) \
	COLLECTIVE(CALL, Gather, gather, 8, 9, 10, SHAPE_GATHER) \
	COLLECTIVE(CALL, Gatherv, gatherv, 9, 10, 11, SHAPE_GATHERV) \
	COLLECTIVE(CALL, Scatter, scatter, 8, 9, 10, SHAPE_SCATTER) \
	COLLECTIVE(CALL, Scatterv, scatterv, 9, 10, 11, SHAPE_SCATTERV) \
	COLLECTIVE(CALL, Allgather, allgather, 7, 8, 9, SHAPE_ALLGATHER) \
	COLLECTIVE(CALL, Allgatherv, allgatherv, 8, 9, 10, SHAPE_ALLGATHERV) \
	COLLECTIVE(CALL, Alltoall, alltoall, 7, 8, 9, SHAPE_ALLTOALL) \
	COLLECTIVE(CALL, Alltoallv, alltoallv, 9, 10, 11, SHAPE_ALLTOALLV) \
	COLLECTIVE(CALL, Alltoallw, alltoallw, 9, 10, 11, SHAPE_ALLTOALLW) \
	COLLECTIVE(CALL, Reduce, reduce, 7, 8, 9, SHAPE_REDUCE) \
	COLLECTIVE(CALL, Allreduce, allreduce, 6, 7, 8, SHAPE_ALLREDUCE) \
	COLLECTIVE(CALL, Scan, scan, 6, 7, 8, SHAPE_ALLREDUCE) \
	COLLECTIVE(CALL, Exscan, exscan, 6, 7, 8, SHAPE_ALLREDUCE) \
	COLLECTIVE(CALL, Reduce_scatter, reduce_scatter, 6, 7, 8, SHAPE_REDUCE_SCATTER) \
	COLLECTIVE(CALL, Reduce_scatter_block, reduce_scatter_block, 6, 7, 8, SHAPE_REDUCE_BLOCKS) \
	COLLECTIVE(CALL, Neighbor_allgather, neighbor_allgather, 7, 8, 9, SHAPE_NEAR_GATHER) \
	COLLECTIVE(CALL, Neighbor_allgatherv, neighbor_allgatherv, 8, 9, 10, SHAPE_NEAR_GATHER) \
	COLLECTIVE(CALL, Neighbor_alltoall, neighbor_alltoall, 7, 8, 9, SHAPE_NEAR_ALLTOALL) \
	COLLECTIVE(CALL, Neighbor_alltoallv, neighbor_alltoallv, 9, 10, 11, SHAPE_NEAR_ALLTOALLV) \
	COLLECTIVE(CALL, Neighbor_alltoallw, neighbor_alltoallw, 9, 10, 11, SHAPE_NEAR_ALLTOALLW) \
	\
	SIZED(CALL, MPI_Put, 8, mpi_access, ACCESS_PUT) \
	SIZED(CALL, MPI_Rput, 9, mpi_access, ACCESS_PUT | CALL_IMMEDIATE) \
	SIZED(CALL, MPI_Get, 8, mpi_access, ACCESS_GET) \
	SIZED(CALL, MPI_Rget, 9, mpi_access, ACCESS_GET | CALL_IMMEDIATE) \
	SIZED(CALL, MPI_Accumulate, 9, mpi_access, ACCESS_ACCUMULATE) \
	SIZED(CALL, MPI_Raccumulate, 10, mpi_access, ACCESS_ACCUMULATE | CALL_IMMEDIATE) \
	SIZED(CALL, MPI_Get_accumulate, 12, mpi_access, ACCESS_GET_ACCUMULATE) \
	SIZED(CALL, MPI_Rget_accumulate, 13, mpi_access, ACCESS_GET_ACCUMULATE | CALL_IMMEDIATE) \
	CALL(MPI_Fetch_and_op, 7, mpi_access, ACCESS_FETCH) \
	CALL(MPI_Compare_and_swap, 7, mpi_access, ACCESS_SWAP) \
	\
	/* From here on the detail is the index of the argument that says whom it waits for. */ \
	CALL(MPI_Win_lock, 4, mpi_await_target, 1) \
	CALL(MPI_Win_unlock, 2, mpi_await_target, 0) \
	CALL(MPI_Win_flush, 2, mpi_await_target, 0) \
	CALL(MPI_Win_flush_local, 2, mpi_await_target, 0) \
	CALL(MPI_Win_fence, 2, mpi_await_members, 1 | CALL_WINDOW) \
	CALL(MPI_Win_start, 3, mpi_await, 0) \
	CALL(MPI_Win_complete, 1, mpi_await, 0) \
	CALL(MPI_Win_wait, 1, mpi_await, 0) \
	CALL(MPI_Win_lock_all, 2, mpi_await, 0) \
	CALL(MPI_Win_unlock_all, 1, mpi_await, 0) \
	CALL(MPI_Win_flush_all, 1, mpi_await, 0) \
	CALL(MPI_Win_flush_local_all, 1, mpi_await, 0) \
	SIZED(CALL, MPI_Win_create, 6, mpi_await_members, 4) \
	SIZED(CALL, MPI_Win_allocate, 6, mpi_await_members, 3) \
	SIZED(CALL, MPI_Win_allocate_shared, 6, mpi_await_members, 3) \
	CALL(MPI_Win_create_dynamic, 3, mpi_await_members, 1) \
	CALL(MPI_Comm_dup, 2, mpi_await_members, 0) \
	CALL(MPI_Comm_dup_with_info, 3, mpi_await_members, 0) \
	CALL(MPI_Comm_create, 3, mpi_await_members, 0) \
	CALL(MPI_Comm_split, 4, mpi_await_members, 0) \
	CALL(MPI_Comm_split_type, 5, mpi_await_members, 0) \
	CALL(MPI_Intercomm_create, 6, mpi_await_members, 0) \
	CALL(MPI_Intercomm_merge, 3, mpi_await_members, 0) \
	CALL(MPI_Cart_create, 6, mpi_await_members, 0) \
	CALL(MPI_Cart_sub, 3, mpi_await_members, 0) \
	CALL(MPI_Graph_create, 6, mpi_await_members, 0) \
	CALL(MPI_Dist_graph_create, 9, mpi_await_members, 0) \
	CALL(MPI_Dist_graph_create_adjacent, 10, mpi_await_members, 0) \
	CALL(MPI_Comm_create_group, 4, mpi_await, 0) \
	CALL(MPI_Comm_create_from_group, 5, mpi_await, 0) \
	CALL(MPI_Intercomm_create_from_groups, 8, mpi_await, 0) \
	CALL(MPI_Comm_spawn, 8, mpi_await_members, 5) \
	CALL(MPI_Comm_spawn_multiple, 9, mpi_await_members, 6) \
	CALL(MPI_Comm_accept, 5, mpi_await_members, 3) \
	CALL(MPI_Comm_connect, 5, mpi_await_members, 3) \
	CALL(MPI_Comm_join, 2, mpi_await, 0) \
	SIZED(CALL, MPI_Buffer_detach, 2, mpi_await, 0) \
	\
	/* The collective calls on files, which can wait for other ranks. */ \
	CALL(MPI_File_open, 5, mpi_await_members, 0) \
	CALL(MPI_File_close, 1, mpi_mark, 0) \
	CALL(MPI_File_sync, 1, mpi_mark, 0) \
	CALL(MPI_File_set_view, 6, mpi_mark, 0) \
	CALL(MPI_File_set_size, 2, mpi_mark, 0) \
	CALL(MPI_File_set_info, 2, mpi_mark, 0) \
	CALL(MPI_File_set_atomicity, 2, mpi_mark, 0) \
	CALL(MPI_File_preallocate, 2, mpi_mark, 0) \
	CALL(MPI_File_seek_shared, 3, mpi_mark, 0) \
	FILE_ACCESS(CALL, MPI_File_read) \
	FILE_ACCESS(CALL, MPI_File_write) \
	\
	CALL(MPI_Comm_free, 1, mpi_group_free, CALL_ALWAYS) \
	CALL(MPI_Comm_disconnect, 1, mpi_group_free, CALL_ALWAYS | CALL_AWAITS) \
	CALL(MPI_Win_free, 1, mpi_group_free, CALL_ALWAYS | CALL_AWAITS | CALL_WINDOW) \
	CALL(MPI_Comm_set_name, 2, mpi_group_rename, 0) \
	CALL(MPI_Type_free, 1, mpi_datatype_free, CALL_ALWAYS)

#define MPI_MAX_ARGUMENTS 13

/* A call's parameters, and the same as arguments. */
#define MPI_LIST_0(each, none) none
#define MPI_LIST_1(each, none) each(0)
#define MPI_LIST_2(each, none) MPI_LIST_1(each, none), each(1)
#define MPI_LIST_3(each, none) MPI_LIST_2(each, none), each(2)
#define MPI_LIST_4(each, none) MPI_LIST_3(each, none), each(3)
#define MPI_LIST_5(each, none) MPI_LIST_4(each, none), each(4)
#define MPI_LIST_6(each, none) MPI_LIST_5(each, none), each(5)
#define MPI_LIST_7(each, none) MPI_LIST_6(each, none), each(6)
#define MPI_LIST_8(each, none) MPI_LIST_7(each, none), each(7)
#define MPI_LIST_9(each, none) MPI_LIST_8(each, none), each(8)
#define MPI_LIST_10(each, none) MPI_LIST_9(each, none), each(9)
#define MPI_LIST_11(each, none) MPI_LIST_10(each, none), each(10)
#define MPI_LIST_12(each, none) MPI_LIST_11(each, none), each(11)
#define MPI_LIST_13(each, none) MPI_LIST_12(each, none), each(12)

/* clang-format on */

#define MPI_PARAMETER(index) mpi_word word##index
#define MPI_ARGUMENT(index) word##index
#define MPI_PARAMETERS(arity) MPI_LIST_##arity(MPI_PARAMETER, void)
#define MPI_ARGUMENTS(arity) MPI_LIST_##arity(MPI_ARGUMENT, 0)

/* @function, as one that takes @arity words. */
#define MPI_AS(arity, function) ((int (*)(MPI_PARAMETERS(arity)))(function))

#endif
