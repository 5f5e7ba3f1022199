// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_arguments.h"

#include <string.h>

#include "core/vector.h"

#define MAX_SLOTS 24
#define MAX_STEPS 200000
#define MAX_FRAME_BYTES 30000

/* All zero is unknown. */
struct value {
	uint8_t argument;
	uint8_t bytes; /* of the argument */
	bool on_stack; /* or it is the address at @offset from the entry's stack pointer */
	int16_t offset;
};

struct state {
	bool reached;
	struct value registers[X86_REGISTERS + 1];
	struct value slots[MAX_SLOTS]; /* an argument, and the offset at which it lies */
};

struct walk {
	const uint8_t *code;
	size_t size;
	struct state *states; /* before the instruction at each offset */
	VECTOR(size_t) due;
	bool failed;
};

static const struct value unknown;

static bool value_equal(struct value a, struct value b)
{
	return a.argument == b.argument && a.bytes == b.bytes && a.on_stack == b.on_stack &&
	       a.offset == b.offset;
}

static struct value address_move(struct value address, int64_t distance)
{
	int64_t offset = address.offset + distance;

	if (!address.on_stack || offset < -MAX_FRAME_BYTES || offset > MAX_FRAME_BYTES)
		return unknown;
	return (struct value){ .on_stack = true, .offset = (int16_t)offset };
}

/* What is left of @value after a move of @bytes. */
static struct value value_cut(struct value value, unsigned int bytes)
{
	if (bytes >= 8)
		return value;
	return bytes == 4 && value.argument ? (struct value){ value.argument, 4, false, 0 } :
					      unknown;
}

static struct value stack_load(const struct state *state, struct value address)
{
	for (int i = 0; address.on_stack && i < MAX_SLOTS; i++)
		if (state->slots[i].argument && state->slots[i].offset == address.offset)
			return (struct value){ state->slots[i].argument, state->slots[i].bytes,
					       false, 0 };
	return unknown;
}

static void stack_store(struct state *state, struct value address, unsigned int bytes,
			struct value value)
{
	struct value *free_slot = NULL;

	if (!address.on_stack)
		return;
	for (struct value *slot = state->slots; slot < state->slots + MAX_SLOTS; slot++) {
		if (slot->offset < address.offset + (int)bytes &&
		    address.offset < slot->offset + slot->bytes)
			*slot = unknown;
		if (!slot->argument)
			free_slot = slot;
	}
	if (value.argument && free_slot)
		*free_slot = (struct value){ value.argument, value.bytes, false, address.offset };
}

/* An indexed operand lies in an array, which is no argument's place. */
static struct value operand_address(const struct state *state,
				    const struct x86_instruction *instruction)
{
	if (instruction->indexed || !instruction->in_memory)
		return unknown;
	return address_move(state->registers[instruction->base], instruction->displacement);
}

static struct value operand_get(const struct state *state,
				const struct x86_instruction *instruction)
{
	return instruction->in_memory ? stack_load(state, operand_address(state, instruction)) :
					state->registers[instruction->base];
}

static void operand_set(struct state *state, const struct x86_instruction *instruction,
			struct value value)
{
	if (instruction->in_memory)
		stack_store(state, operand_address(state, instruction), instruction->operand_bytes,
			    value);
	else
		state->registers[instruction->base] = value;
}

static void registers_forget(struct state *state, unsigned int set)
{
	for (int i = 0; i < X86_REGISTERS; i++)
		if (set & 1U << i)
			state->registers[i] = unknown;
}

/* Whatever lies below the stack pointer, or wherever that is, can be overwritten. */
static void stack_trim(struct state *state)
{
	struct value top = state->registers[X86_SP];

	for (int i = 0; i < MAX_SLOTS; i++)
		if (!top.on_stack || state->slots[i].offset < top.offset)
			state->slots[i] = unknown;
}

static void instruction_apply(struct state *state, const struct x86_instruction *instruction)
{
	struct value *top = &state->registers[X86_SP], *reg = &state->registers[instruction->reg];
	struct value operand = operand_get(state, instruction);
	unsigned int bytes = instruction->operand_bytes;

	switch (instruction->effect) {
	case X86_LOAD:
		*reg = value_cut(operand, bytes);
		break;
	case X86_STORE:
		operand_set(state, instruction, value_cut(*reg, bytes));
		break;
	case X86_ADDRESS:
		*reg = value_cut(operand_address(state, instruction), bytes);
		/* Whoever is given the address may write there. */
		stack_store(state, *reg, 1, unknown);
		break;
	case X86_ADD:
		operand_set(state, instruction,
			    value_cut(address_move(operand, instruction->immediate), bytes));
		break;
	case X86_PUSH:
		*top = address_move(*top, -8);
		stack_store(state, *top, 8, operand);
		break;
	case X86_POP:
		operand = stack_load(state, *top);
		*top = address_move(*top, 8);
		operand_set(state, instruction, operand);
		break;
	case X86_CALL:
		registers_forget(state, ~X86_PRESERVED);
		break;
	default:
		if (instruction->writes_operand)
			operand_set(state, instruction, unknown);
		registers_forget(state, instruction->written);
	}
	stack_trim(state);
}

/* Keep in @state only what @other agrees with. Returns whether that changed it. */
static bool state_meet(struct state *state, const struct state *other)
{
	bool changed = false;

	for (int i = 0; i < X86_REGISTERS; i++) {
		struct value *value = &state->registers[i];

		if (value_equal(*value, unknown) || value_equal(*value, other->registers[i]))
			continue;
		*value = unknown;
		changed = true;
	}
	for (struct value *slot = state->slots; slot < state->slots + MAX_SLOTS; slot++) {
		struct value address = { .on_stack = true, .offset = slot->offset };
		struct value theirs = stack_load(other, address);

		if (!slot->argument ||
		    (theirs.argument == slot->argument && theirs.bytes >= slot->bytes))
			continue;
		*slot = unknown;
		changed = true;
	}
	return changed;
}

/* A path that leaves the function is a tail call, or goes to code that reports a fatal error. */
static void walk_reach(struct walk *walk, size_t offset, const struct state *state)
{
	if (offset >= walk->size)
		return;
	if (!walk->states[offset].reached)
		walk->states[offset] = *state;
	else if (!state_meet(&walk->states[offset], state))
		return;
	walk->failed |= vector_push(&walk->due, offset) != 0;
}

static void walk_step(struct walk *walk, size_t offset)
{
	const struct value entry_top = { .on_stack = true };
	struct state state = walk->states[offset];
	struct x86_instruction instruction;

	if (!x86_decode(walk->code + offset, walk->size - offset, &instruction)) {
		walk->failed = true;
		return;
	}
	instruction_apply(&state, &instruction);
	offset += instruction.length;
	if (instruction.effect == X86_BRANCH || instruction.effect == X86_JUMP)
		walk_reach(walk, offset + instruction.immediate, &state);
	if (instruction.effect == X86_JUMP_INDIRECT)
		walk->failed |= !value_equal(state.registers[X86_SP], entry_top);
	else if (instruction.effect != X86_JUMP && instruction.effect != X86_END)
		walk_reach(walk, offset, &state);
}

static struct state state_at_entry(void)
{
	static const uint8_t passed[MPI_REGISTER_ARGUMENTS] = { X86_DI, X86_SI, X86_DX,
								X86_CX, X86_R8, X86_R9 };
	struct state state = { .reached = true, .registers[X86_SP].on_stack = true };

	for (int number = 1; number < MPI_ARGUMENT_LIMIT; number++) {
		int beyond = number - MPI_REGISTER_ARGUMENTS;

		if (beyond <= 0)
			state.registers[passed[number - 1]] = (struct value){ number, 8, false, 0 };
		else
			state.slots[beyond] =
				(struct value){ number, 8, false, (int16_t)(8 * beyond) };
	}
	return state;
}

static void place_offer(struct argument_place *places, struct value value, int kind, int where)
{
	if (value.argument && value.bytes > places[value.argument].bytes)
		places[value.argument] = (struct argument_place){ kind, where, value.bytes };
}

void mpi_arguments_locate(const uint8_t *code, size_t size, size_t site,
			  struct argument_place places[MPI_ARGUMENT_LIMIT])
{
	struct walk walk = { .code = code, .size = size };
	struct state state = state_at_entry();

	memset(places, 0, MPI_ARGUMENT_LIMIT * sizeof(*places));
	if (site < size && size <= MAX_FUNCTION_BYTES)
		walk.states = calloc(size, sizeof(*walk.states));
	if (!walk.states)
		return;
	walk_reach(&walk, 0, &state);
	for (int steps = 0; walk.due.count && !walk.failed && steps < MAX_STEPS; steps++)
		walk_step(&walk, walk.due.items[--walk.due.count]);
	if (!walk.due.count && !walk.failed) {
		state = walk.states[site];
		for (int i = 0; i < X86_REGISTERS; i++)
			if (X86_PRESERVED & 1U << i)
				place_offer(places, state.registers[i], PLACE_REGISTER, i);
		for (int i = 0; i < MAX_SLOTS; i++)
			place_offer(places, state.slots[i], PLACE_STACK, state.slots[i].offset);
	}
	vector_free(&walk.due);
	free(walk.states);
}
