/* SPDX-License-Identifier: MIT */
/* Decodes the x86-64 instructions that compilers use in plain C functions, and refuses the rest. */
#ifndef DAEMON_ATTACH_MPI_X86_H
#define DAEMON_ATTACH_MPI_X86_H

#include <stdbool.h>

#include "core/util.h"

/* As instructions number them. */
enum x86_register {
	X86_AX,
	X86_CX,
	X86_DX,
	X86_BX,
	X86_SP,
	X86_BP,
	X86_SI,
	X86_DI,
	X86_R8,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R12,
	X86_R13,
	X86_R14,
	X86_R15,
	X86_REGISTERS,
	X86_NO_REGISTER = X86_REGISTERS,
};

/* Those that a call leaves as they were. */
#define X86_PRESERVED (1U << X86_BX | 1U << X86_SP | 1U << X86_BP | 0xfU << X86_R12)

enum x86_effect {
	X86_OTHER, /* nothing beyond "written" and "writes_operand" */
	X86_LOAD, /* reg = operand */
	X86_STORE, /* operand = reg */
	X86_ADDRESS, /* reg = the address of operand */
	X86_ADD, /* operand += immediate */
	X86_PUSH,
	X86_POP,
	X86_CALL,
	X86_BRANCH, /* perhaps to immediate, from the next instruction */
	X86_JUMP,
	X86_JUMP_INDIRECT,
	X86_END,
};

struct x86_instruction {
	enum x86_effect effect;
	unsigned int length;
	unsigned int reg;
	/* The operand is the register "base", or memory at a displacement from it. */
	unsigned int base;
	bool in_memory;
	bool indexed;
	int32_t displacement;
	unsigned int operand_bytes; /* at most */
	int64_t immediate;
	bool writes_operand;
	unsigned int written; /* 1 << each other register that it may change */
};

bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *instruction);

#endif
