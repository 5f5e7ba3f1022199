// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_stack.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>
#include <sys/auxv.h>

#include "daemon/attach_elf.h"

#define DWARF_RETURN_ADDRESS 16
#define MAX_FILES 32
#define MAX_RULE_LENGTH 16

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

/* Every 64-bit process has the same one. A library that waits reads the clock there. */
static Elf *vdso_open(void)
{
	Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header || elf_version(EV_CURRENT) == EV_NONE)
		return NULL;
	return elf_memory((char *)header,
			  header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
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
	if (mapping->vdso)
		file.elf = vdso_open();
	else if (!attach_code_open(unwinder->code, mapping, NULL))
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

/* One operation of a rule: its operands are the last of @values, and its result replaces them. */
static bool operation_apply(const Dwarf_Op *op, const struct stack *stack, uint64_t top,
			    uint64_t *values, size_t *count)
{
	const struct stack_frame *frame = &stack->frames[stack->frame_count - 1];
	bool numbered = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
	uint64_t *next = &values[*count];

	if (numbered || op->atom == DW_OP_bregx) {
		uint64_t number = numbered ? (uint64_t)op->atom - DW_OP_breg0 : op->number;

		if (number == DWARF_RETURN_ADDRESS)
			*next = frame->instruction;
		else if (number < X86_REGISTERS && frame->known & 1U << dwarf_registers[number])
			*next = frame->registers[dwarf_registers[number]];
		else
			return false;
		*next += numbered ? op->number : op->number2;
		return ++*count;
	}
	if (op->atom == DW_OP_call_frame_cfa ||
	    (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)) {
		*next = op->atom == DW_OP_call_frame_cfa ? top : (uint64_t)op->atom - DW_OP_lit0;
		return ++*count;
	}
	if (*count && op->atom == DW_OP_deref)
		return stack_read(stack, next[-1], &next[-1], sizeof(uint64_t));
	if (*count && op->atom == DW_OP_plus_uconst) {
		next[-1] += op->number;
		return true;
	}
	if (*count < 2)
		return false;
	if (op->atom == DW_OP_plus)
		next[-2] += next[-1];
	else if (op->atom == DW_OP_and)
		next[-2] &= next[-1];
	else if (op->atom == DW_OP_shl)
		next[-2] <<= next[-1] % 64;
	else if (op->atom == DW_OP_ge)
		next[-2] = (int64_t)next[-2] >= (int64_t)next[-1];
	else
		return false;
	return --*count;
}

/*
 * The address that @rule gives in the outermost frame so far, whose caller's stack pointer is @top.
 * libdw keeps its own evaluator private. This one knows what linkers write for stubs, and
 * compilers for a stack that they realign, as for AVX.
 */
static bool rule_evaluate(const Dwarf_Op *rule, size_t length, const struct stack *stack,
			  uint64_t top, uint64_t *address)
{
	uint64_t values[MAX_RULE_LENGTH];
	size_t count = 0;

	if (!length || length > MAX_RULE_LENGTH)
		return false;
	for (size_t i = 0; i < length; i++)
		if (!operation_apply(&rule[i], stack, top, values, &count))
			return false;
	*address = values[count - 1];
	return true;
}

static bool caller_stack_pointer(const struct stack *stack, Dwarf_Frame *rules, uint64_t *pointer)
{
	Dwarf_Op *rule;
	size_t length;

	return !dwarf_frame_cfa(rules, &rule, &length) &&
	       rule_evaluate(rule, length, stack, 0, pointer) &&
	       *pointer > stack->frames[stack->frame_count - 1].registers[X86_SP];
}

enum saving { SAVED_NOWHERE, SAVED_ON_STACK, SAVED_OTHERWISE };

/* Where the outermost frame so far put its caller's register. */
static enum saving saving_find(const struct stack *stack, Dwarf_Frame *rules, int number,
			       uint64_t top, uint64_t *address)
{
	Dwarf_Op room[3], *rule;
	size_t length;

	if (dwarf_frame_register(rules, number, room, &rule, &length))
		return SAVED_OTHERWISE;
	if (!length)
		return SAVED_NOWHERE;
	return rule_evaluate(rule, length, stack, top, address) ? SAVED_ON_STACK : SAVED_OTHERWISE;
}

static void registers_restore(const struct stack *stack, Dwarf_Frame *rules,
			      struct stack_frame *frame, uint64_t top)
{
	frame->known &= X86_PRESERVED;
	for (int number = 0; number < X86_REGISTERS; number++) {
		unsigned int index = dwarf_registers[number];
		enum saving saving;
		uint64_t address;

		if (index == X86_SP || !(X86_PRESERVED & 1U << index))
			continue;
		saving = saving_find(stack, rules, number, top, &address);
		/* The rule for a frame pointer outlives its pop. */
		if (saving == SAVED_ON_STACK && index == X86_BP &&
		    address < frame->registers[X86_SP])
			continue;
		if (saving == SAVED_ON_STACK &&
		    stack_read(stack, address, &frame->registers[index], sizeof(uint64_t)))
			frame->known |= 1U << index;
		else if (saving != SAVED_NOWHERE)
			frame->known &= ~(1U << index);
	}
	frame->registers[X86_SP] = top;
}

static enum step frame_add(struct stack *stack, Dwarf_Frame *rules)
{
	struct stack_frame frame = stack->frames[stack->frame_count - 1];
	uint64_t top = 0, address;
	bool has_caller = caller_stack_pointer(stack, rules, &top);
	enum saving saving = saving_find(stack, rules, DWARF_RETURN_ADDRESS, top, &address);

	if (saving == SAVED_NOWHERE)
		return STEP_LAST;
	if (saving != SAVED_ON_STACK || !has_caller)
		return STEP_FAILED;
	if (!stack_read(stack, address, &frame.instruction, sizeof(frame.instruction)))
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
