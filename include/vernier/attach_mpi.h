/* SPDX-License-Identifier: (GPL-2.0 OR MIT) */
/* What bpf/attach_mpi.bpf.c and the daemon share. They are built together: none of this is ABI. */
#ifndef VERNIER_ATTACH_MPI_H
#define VERNIER_ATTACH_MPI_H

#include <linux/types.h>
#include <stdbool.h>

#define MPI_CALL_LIMIT 256
/* Arguments are numbered from 1, and number 0 reads as 0. */
#define MPI_ARGUMENT_LIMIT 16
#define MPI_REGISTER_ARGUMENTS 6
#define MPI_RANK_LIMIT (1 << 20)

/* In place of a world rank. */
#define MPI_PEER_UNKNOWN (-1)
#define MPI_PEER_ANY (-2)
#define MPI_PEER_NOBODY (-3)

enum mpi_action {
	ACTION_NONE, /* it only shows progress, and may block */
	ACTION_SEND,
	ACTION_COLLECTIVE,
	ACTION_START,
	ACTION_FREE,
	ACTION_FINALIZE,
};

/* For whom a call has "count" elements, or an entry in "counts". */
enum mpi_spread {
	SPREAD_ONCE,
	SPREAD_PEERS, /* each rank that it can name */
	SPREAD_GROUP, /* each of its own group */
	SPREAD_NEIGHBOURS,
};

enum mpi_call_flags {
	CALL_BLOCKS = 1 << 0,
	CALL_JOINT = 1 << 1, /* all members of a communicator make it */
	CALL_FROM_ROOT = 1 << 2,
	CALL_PERSISTENT = 1 << 3,
	CALL_LARGE = 1 << 4, /* counts have 64 bits */
};

/* Argument numbers. "counts" and "types" are arrays, and replace the members before them. */
struct mpi_buffer {
	__u8 count;
	__u8 counts;
	__u8 type;
	__u8 types;
};

struct mpi_call {
	__u8 action;
	__u8 spread;
	__u8 flags;
	__u8 argument_count;

	/* Argument numbers. */
	struct mpi_buffer send;
	struct mpi_buffer receive; /* which is sent too, with MPI_IN_PLACE */
	__u8 send_address;
	__u8 partitions;
	__u8 destination;
	__u8 source;
	__u8 root;
	__u8 communicator;
	__u8 request_count;
	__u8 requests;
};

enum mpi_family { FAMILY_OPEN_MPI = 1, FAMILY_MPICH };

/* Where MPICH keeps the objects of one kind. */
struct mpi_pool {
	__u64 direct;
	__u64 blocks; /* the address of the pointer to its table of further blocks */
	__u64 object_bytes;
};

/* What calibration found in one process. An offset or address of 0 was not found. */
struct mpi_layout {
	__u32 serial;
	__u32 family;
	__u64 world; /* handles */
	__u64 self;
	__s32 world_rank;
	__s32 world_size; /* 0 until MPI is initialised */
	__u32 type_size_offset;
	__u32 groups_offset; /* Open MPI's pointers to both groups, or MPICH's two rank maps */
	__u32 rank_offset; /* MPICH's */
	__u32 job; /* Open MPI's name for the launch */
	struct mpi_pool types;
	struct mpi_pool communicators;
};

/* Where the probes of one attachment are. */
struct mpi_entries {
	__u32 pid;
	__u32 padding;
	__u64 code_start;
	__u64 code_bytes;
	__u32 offsets[MPI_CALL_LIMIT]; /* by call, from code_start; 0 if it has no probe */
};

enum mpi_record_kind {
	MPI_RECORD_NONE,
	MPI_RECORD_MESSAGE,
	MPI_RECORD_UNKNOWN_SIZE,
	MPI_RECORD_UNKNOWN_REQUEST, /* the start of one whose making was not seen */
	MPI_RECORD_FINALIZE,
};

/* It shares a ring with struct attach_record, and is told from that by its size. */
struct mpi_record {
	__u16 kind;
	__u16 call;
	__u32 serial;
	__s32 peer; /* or root */
	__u32 on_world;
	__u64 time_ns;
	__u64 bytes;
};

/* The kernel's struct pt_regs on x86-64. */
struct mpi_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 call_number, ip, cs, flags, sp, ss;
};

/* The call that a thread began last. Whether it is still in it, only its stack tells. */
struct mpi_entry {
	__u32 serial;
	__u32 call;
	__u64 time_ns;
	__u64 stack_pointer;
	__u64 return_address;
	__u64 arguments[MPI_ARGUMENT_LIMIT];
};

struct mpi_thread {
	__u32 pid;
	__u32 tid;
	__u64 on_cpu;
	__u64 switches;
	struct mpi_registers registers; /* as it last entered the kernel */
	struct mpi_entry entry;
};

#endif
