// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_wait.h"

#include <string.h>
#include <unistd.h>

#include "daemon/attach_mpi_arguments.h"

#define MAX_REQUESTS 4096

/* The end of mca_pml_base_request_t, from which the requests of Open MPI's ob1 derive. */
struct open_mpi_request_tail {
	int32_t rank;
	int32_t tag;
	uint64_t process;
	uint64_t sequence;
};

/* In ompi_request_t, which ends with its communicator. */
#define OPEN_MPI_REQUEST_COMPLETE_OFFSET 88
#define OPEN_MPI_REQUEST_COMPLETED 1

struct arguments {
	uint64_t values[MPI_ARGUMENT_LIMIT];
	uint8_t bytes[MPI_ARGUMENT_LIMIT]; /* how many of each are known */
};

/* Whether @frame was made by the call that the probe saw. */
static bool frame_is_entry(const struct mpi_scene *scene, size_t frame)
{
	const struct stack_frame *caller = &scene->stack->frames[frame + 1];

	return scene->entry && caller->instruction == scene->entry->return_address &&
	       caller->registers[X86_SP] == scene->entry->stack_pointer + sizeof(uint64_t);
}

static bool export_holds(const struct elf_export *export, uint64_t address)
{
	return export->offset && address - export->address < export->size;
}

/* The call whose code @frame runs, or MPI_CALL_LIMIT. */
static uint32_t frame_call(const struct mpi_scene *scene, size_t frame)
{
	const struct mpi_library *library = scene->library;
	uint64_t address = scene->stack->frames[frame].instruction - !!frame - library->bias;
	bool finalizing = export_holds(&library->landmarks[LANDMARK_FINALIZE], address);
	const struct mpi_function *function;

	for (uint32_t call = 0; (function = mpi_function(call)); call++)
		if (finalizing ? function->call.action == ACTION_FINALIZE :
				 export_holds(&library->functions[call], address))
			return call;
	return MPI_CALL_LIMIT;
}

bool mpi_wait_find(struct mpi_wait *wait, const struct mpi_scene *scene, size_t *frame)
{
	for (*frame = scene->stack->frame_count - 1; (*frame)-- > 0;) {
		uint32_t call = frame_call(scene, *frame);
		const struct mpi_function *function = mpi_function(call);

		if (!function)
			continue;
		wait->call = call;
		wait->stack_pointer =
			scene->stack->frames[*frame + 1].registers[X86_SP] - sizeof(uint64_t);
		return function->call.flags & CALL_BLOCKS;
	}
	return false;
}

/* The code comes from the file, since that in memory has the probes' breakpoints. */
static void arguments_recover(struct arguments *arguments, const struct mpi_wait *wait,
			      const struct mpi_scene *scene, const struct stack_frame *frame)
{
	const struct elf_export *function = &scene->library->functions[wait->call];
	struct argument_place places[MPI_ARGUMENT_LIMIT];
	uint8_t code[MAX_FUNCTION_BYTES];

	if (function->size > sizeof(code) ||
	    pread(scene->library->code.fd, code, function->size, (off_t)function->offset) !=
		    (ssize_t)function->size)
		return;
	mpi_arguments_locate(code, function->size,
			     frame->instruction - scene->library->bias - function->address, places);
	for (int number = 1; number < MPI_ARGUMENT_LIMIT; number++) {
		const struct argument_place *place = &places[number];
		uint64_t *value = &arguments->values[number];

		if (place->kind == PLACE_REGISTER && frame->known & 1U << place->where)
			*value = frame->registers[place->where];
		else if (place->kind != PLACE_STACK ||
			 !stack_read(scene->stack, wait->stack_pointer + place->where, value,
				     place->bytes))
			continue;
		arguments->bytes[number] = place->bytes;
	}
}

static void runs_make(struct rank_runs *runs, const struct mpi_scene *scene,
		      const struct mpi_group *group)
{
	struct rank_run *run = NULL;

	for (int32_t rank = 0; rank < group->size; rank++) {
		int32_t member = mpi_group_member(scene->memory, scene->layout, group, rank);

		if (member >= 0 && run && run->count == 1)
			run->stride = member - run->first;
		if (member >= 0 && run && member == run->first + run->count * run->stride) {
			run->count++;
		} else if (member >= 0 && runs->count < WAIT_MAX_RUNS) {
			run = &runs->items[runs->count++];
			*run = (struct rank_run){ member, 1, 1 };
		} else {
			runs->count = 0;
			return;
		}
	}
}

static void members_note(struct mpi_wait *wait, const struct mpi_scene *scene,
			 const struct mpi_communicator *communicator)
{
	if (wait->members.count)
		return;
	runs_make(&wait->members, scene, &communicator->local);
	if (communicator->inter)
		runs_make(&wait->remote_members, scene, &communicator->peers);
	if (communicator->inter && !(wait->members.count && wait->remote_members.count))
		wait->members.count = wait->remote_members.count = 0;
}

static void awaited_add(struct mpi_wait *wait, int32_t peer)
{
	for (uint32_t i = 0; i < wait->awaited_count; i++)
		if (wait->awaited[i] == peer)
			return;
	if (peer >= 0 && wait->awaited_count < WAIT_MAX_AWAITED)
		wait->awaited[wait->awaited_count++] = peer;
}

/* If @address is a request that is pending, add its peer. Its rank and process must agree. */
static void open_mpi_request_note(struct mpi_wait *wait, const struct mpi_scene *scene,
				  uint64_t address)
{
	int memory = scene->memory;
	uint64_t size = open_mpi_class_size(memory, address, "mca_pml_base_request_t");
	struct mpi_communicator communicator;
	struct open_mpi_request_tail tail;
	uint64_t complete, handle;
	int32_t peer;

	if (!size || value_read(memory, tail, address + size - sizeof(tail)) ||
	    value_read(memory, complete, address + OPEN_MPI_REQUEST_COMPLETE_OFFSET) ||
	    complete == OPEN_MPI_REQUEST_COMPLETED ||
	    value_read(memory, handle,
		       address + open_mpi_class_size(memory, address, "ompi_request_t") -
			       sizeof(handle)) ||
	    !mpi_communicator_read(memory, scene->layout, handle, &communicator))
		return;
	peer = mpi_peer(memory, scene->layout, handle, &communicator, tail.rank);
	if (peer == MPI_PEER_ANY) {
		wait->any_source = true;
		members_note(wait, scene, &communicator);
	} else if (peer == open_mpi_world_rank(memory, scene->layout, tail.process)) {
		awaited_add(wait, peer);
	}
}

static bool frame_holds(const struct stack_frame *frame, uint64_t value)
{
	for (int i = 0; i < X86_REGISTERS; i++)
		if (frame->known & X86_PRESERVED & 1U << i && frame->registers[i] == value)
			return true;
	return false;
}

/*
 * Open MPI's blocking calls hand their arguments on and keep none, but the function that they
 * call has its request in a register. One that the program left there is not this call's, and
 * nor is one that the progress engine has in hand further down.
 */
static void open_mpi_own_request_note(struct mpi_wait *wait, const struct mpi_scene *scene,
				      size_t frame)
{
	const struct stack_frame *frames = scene->stack->frames;

	for (int i = 0; frame > 1 && i < X86_REGISTERS; i++) {
		uint64_t value = frames[frame - 1].registers[i];

		if (frames[frame - 1].known & 1U << i && !frame_holds(&frames[frame + 1], value))
			open_mpi_request_note(wait, scene, value);
	}
	if (wait->awaited_count == 1 && !wait->any_source)
		wait->peer = wait->awaited[0];
	wait->awaited_count = 0;
}

static void open_mpi_requests_note(struct mpi_wait *wait, const struct mpi_scene *scene,
				   const struct mpi_call *call, const struct arguments *arguments)
{
	uint32_t count = call->request_count ? (uint32_t)arguments->values[call->request_count] : 1;
	__u64 request;

	if (arguments->bytes[call->requests] != sizeof(request))
		return;
	for (uint32_t i = 0; i < min_u64(count, MAX_REQUESTS); i++)
		if (mpi_element_read(scene->memory, arguments->values[call->requests], i, true,
				     &request))
			open_mpi_request_note(wait, scene, request);
}

/* The peer so far is an exchange's source, but its send may be what holds it up. */
static void exchange_note(struct mpi_wait *wait, int32_t destination)
{
	if (wait->peer == MPI_PEER_NOBODY) {
		wait->peer = destination;
	} else if (destination >= 0 && destination != wait->peer) {
		awaited_add(wait, wait->peer);
		awaited_add(wait, destination);
		wait->peer = MPI_PEER_UNKNOWN;
	}
}

/* Returns whether the arguments told whom it waits for. */
static bool arguments_note(struct mpi_wait *wait, const struct mpi_scene *scene,
			   const struct mpi_call *call, const struct arguments *arguments)
{
	unsigned int number = call->source ?: call->destination ?: call->root;
	uint64_t handle = arguments->values[call->communicator];
	struct mpi_communicator communicator;

	if (call->action == ACTION_FINALIZE)
		handle = scene->layout->world;
	else if (arguments->bytes[call->communicator] < (mpi_is_mpich(scene->layout) ? 4 : 8))
		return false;
	if (!mpi_communicator_read(scene->memory, scene->layout, handle, &communicator))
		return false;
	members_note(wait, scene, &communicator);
	if (!arguments->bytes[number])
		return false;
	wait->peer = mpi_peer(scene->memory, scene->layout, handle, &communicator,
			      (int32_t)arguments->values[number]);
	wait->any_source = wait->peer == MPI_PEER_ANY;
	if (call->source && call->destination)
		exchange_note(wait,
			      arguments->bytes[call->destination] ?
				      mpi_peer(scene->memory, scene->layout, handle, &communicator,
					       (int32_t)arguments->values[call->destination]) :
				      MPI_PEER_UNKNOWN);
	return true;
}

void mpi_wait_describe(struct mpi_wait *wait, const struct mpi_scene *scene, size_t frame)
{
	const struct mpi_call *call = &mpi_function(wait->call)->call;
	bool open_mpi = !mpi_is_mpich(scene->layout);
	struct arguments arguments = { 0 };

	wait->peer = MPI_PEER_UNKNOWN;
	wait->any_source = false;
	wait->awaited_count = wait->members.count = wait->remote_members.count = 0;
	if (frame_is_entry(scene, frame) && scene->entry->call == wait->call) {
		memcpy(arguments.values, scene->entry->arguments, sizeof(arguments.values));
		for (unsigned int i = 1; i <= call->argument_count; i++)
			arguments.bytes[i] = sizeof(uint64_t);
	} else {
		arguments_recover(&arguments, wait, scene, &scene->stack->frames[frame]);
	}
	if (arguments_note(wait, scene, call, &arguments) || !open_mpi)
		return;
	if (call->requests)
		open_mpi_requests_note(wait, scene, call, &arguments);
	else if (call->source || call->destination)
		open_mpi_own_request_note(wait, scene, frame);
}
