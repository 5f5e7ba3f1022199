// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_stack.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "daemon/attach_elf.h"

#define DWARF_RETURN_ADDRESS 16
#define MAX_FILES 32

struct unwind_file {
	const struct code_mapping *mapping;
	Elf *elf;
	Dwarf_CFI *tables; /* or NULL */
};

enum step { STEP_TAKEN, STEP_LAST, STEP_FAILED };

/* By DWARF's numbers. */
static const uint8_t dwarf_registers[X86_REGISTERS] = {
	X86_AX, X86_DX, X86_CX,	 X86_BX,  X86_SI,  X86_DI,  X86_BP,  X86_SP,
	X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
};

bool stack_read(const struct stack *stack, uint64_t address, void *to, size_t size)
{
	uint64_t offset = address - stack->frames[0].registers[X86_SP];

	if (offset > stack->size || size > stack->size - offset)
		return false;
	memcpy(to, stack->bytes + offset, size);
	return true;
}

static const struct unwind_file *file_get(struct unwinder *unwinder, struct code_mapping *mapping)
{
	struct unwind_file file = { .mapping = mapping };

	vector_for_each(known, &unwinder->files)
		if (known->mapping == mapping)
			return known;
	if (unwinder->files.count >= MAX_FILES ||
	    vector_reserve(&unwinder->files, unwinder->files.count + 1))
		return NULL;
	if (!attach_code_open(unwinder->code, mapping, NULL))
		file.elf = attach_elf_open(mapping->fd, NULL);
	if (file.elf && attach_elf_unwind_is_bounded(file.elf))
		file.tables = dwarf_getcfi_elf(file.elf);
	unwinder->files.items[unwinder->files.count] = file;
	return &unwinder->files.items[unwinder->files.count++];
}

void unwinder_free(struct unwinder *unwinder)
{
	vector_for_each(file, &unwinder->files) {
		dwarf_cfi_end(file->tables);
		elf_end(file->elf);
	}
	vector_free(&unwinder->files);
}

/* The caller frees them. */
static Dwarf_Frame *rules_find(struct unwinder *unwinder, uint64_t instruction)
{
	struct code_mapping *mapping = attach_code_find(unwinder->code, instruction);
	const struct unwind_file *file = mapping ? file_get(unwinder, mapping) : NULL;
	Dwarf_Frame *rules;
	uint64_t address;

	if (!file || !file->tables ||
	    !attach_elf_code_address(file->elf, instruction - mapping->start + mapping->offset,
				     &address) ||
	    dwarf_cfi_addrframe(file->tables, address, &rules))
		return NULL;
	return rules;
}

/* Only a register and an offset: other rules are for stubs, signals and realigned stacks. */
static bool caller_stack_pointer(Dwarf_Frame *rules, const struct stack_frame *frame,
				 uint64_t *pointer)
{
	Dwarf_Op *rule;
	size_t length;

	if (dwarf_frame_cfa(rules, &rule, &length) || length != 1 || rule->atom != DW_OP_bregx ||
	    rule->number >= X86_REGISTERS || !(frame->known & 1U << dwarf_registers[rule->number]))
		return false;
	*pointer = frame->registers[dwarf_registers[rule->number]] + rule->number2;
	return *pointer > frame->registers[X86_SP];
}

enum saving { SAVED_NOWHERE, SAVED_ON_STACK, SAVED_OTHERWISE };

/* Where a frame put its caller's register: @offset is from that one's stack pointer. */
static enum saving saving_find(Dwarf_Frame *rules, int number, uint64_t *offset)
{
	Dwarf_Op room[3], *rule;
	size_t length;

	if (dwarf_frame_register(rules, number, room, &rule, &length))
		return SAVED_OTHERWISE;
	if (!length)
		return SAVED_NOWHERE;
	if (length != 2 || rule[0].atom != DW_OP_call_frame_cfa ||
	    rule[1].atom != DW_OP_plus_uconst)
		return SAVED_OTHERWISE;
	*offset = rule[1].number;
	return SAVED_ON_STACK;
}

static void registers_restore(const struct stack *stack, Dwarf_Frame *rules,
			      struct stack_frame *frame, uint64_t top)
{
	frame->known &= X86_PRESERVED;
	for (int number = 0; number < X86_REGISTERS; number++) {
		unsigned int index = dwarf_registers[number];
		enum saving saving;
		uint64_t offset;

		if (index == X86_SP || !(X86_PRESERVED & 1U << index))
			continue;
		saving = saving_find(rules, number, &offset);
		if (saving == SAVED_ON_STACK &&
		    stack_read(stack, top + offset, &frame->registers[index], sizeof(uint64_t)))
			frame->known |= 1U << index;
		else if (saving != SAVED_NOWHERE)
			frame->known &= ~(1U << index);
	}
	frame->registers[X86_SP] = top;
}

static enum step frame_add(struct stack *stack, Dwarf_Frame *rules)
{
	struct stack_frame frame = stack->frames[stack->frame_count - 1];
	uint64_t top, offset;
	enum saving saving = saving_find(rules, DWARF_RETURN_ADDRESS, &offset);

	if (saving == SAVED_NOWHERE)
		return STEP_LAST;
	if (saving != SAVED_ON_STACK || !caller_stack_pointer(rules, &frame, &top))
		return STEP_FAILED;
	if (!stack_read(stack, top + offset, &frame.instruction, sizeof(frame.instruction)))
		return stack->size == STACK_COPY_BYTES ? STEP_LAST : STEP_FAILED;
	registers_restore(stack, rules, &frame, top);
	stack->frames[stack->frame_count++] = frame;
	return STEP_TAKEN;
}

bool stack_unwind(struct stack *stack, struct unwinder *unwinder)
{
	enum step step = STEP_TAKEN;

	for (stack->frame_count = 1; step == STEP_TAKEN && stack->frame_count < STACK_MAX_FRAMES;) {
		size_t last = stack->frame_count - 1;
		/* A return address can lie just past the end of its function. */
		Dwarf_Frame *rules = rules_find(unwinder, stack->frames[last].instruction - !!last);

		step = rules ? frame_add(stack, rules) : STEP_FAILED;
		free(rules);
	}
	return step != STEP_FAILED;
}
