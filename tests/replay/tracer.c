// SPDX-License-Identifier: MIT
/* Preloaded into patterns.c, it keeps the exact sequence that a dump does without. */
#include "trace.h"

static FILE *trace;

static void trace_add(enum traced kind, int peer, int count, MPI_Datatype type)
{
	struct traced_call call = { kind, peer, 0 };

	PMPI_Type_size(type, &call.bytes);
	call.bytes *= count;
	trace = trace ?: trace_open("w");
	fwrite(&call, sizeof(call), 1, trace);
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	trace_add(TRACED_SEND, dest, count, datatype);
	return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	     MPI_Status *status)
{
	trace_add(TRACED_RECV, source, count, datatype);
	return PMPI_Recv(buf, count, datatype, source, tag, comm, status);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	      MPI_Request *request)
{
	trace_add(TRACED_ISEND, dest, count, datatype);
	return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	      MPI_Request *request)
{
	trace_add(TRACED_IRECV, source, count, datatype);
	return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses)
{
	trace_add(TRACED_WAITALL, 0, 0, MPI_BYTE);
	return PMPI_Waitall(count, array_of_requests, array_of_statuses);
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
		 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
		 MPI_Comm comm, MPI_Status *status)
{
	trace_add(TRACED_SENDRECV, dest, sendcount, sendtype);
	return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
			     recvtype, source, recvtag, comm, status);
}

int MPI_Barrier(MPI_Comm comm)
{
	trace_add(TRACED_BARRIER, 0, 0, MPI_BYTE);
	return PMPI_Barrier(comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
	trace_add(TRACED_BCAST, root, count, datatype);
	return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		  MPI_Comm comm)
{
	trace_add(TRACED_ALLREDUCE, 0, count, datatype);
	return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
		 int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
	trace_add(TRACED_ALLTOALL, 0, sendcount, sendtype);
	return PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}
