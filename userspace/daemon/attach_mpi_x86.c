// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_x86.h"

#include <string.h>

#define MAX_LENGTH 15
#define CANARY_OFFSET 0x28

enum trait {
	MODRM = 1 << 0,
	IN_OPCODE = 1 << 1, /* the operand is a register, in the opcode's low bits */
	BYTE = 1 << 2,
	PACKED = 1 << 3, /* a register operand is no general one */
	IMMEDIATE_8 = 1 << 4,
	IMMEDIATE_32 = 1 << 5, /* or 16, after that prefix */
	IMMEDIATE_64 = 1 << 6, /* where it is wide */
	TO_REG = 1 << 7,
	TO_OPERAND = 1 << 8,
	TO_AX_DX = 1 << 9,
	STRING = 1 << 10,
};

#define ANY_GROUP 0xff

/* The first row that fits holds. "groups" has a bit for each value of the ModRM byte's reg. */
static const struct opcode {
	uint16_t first, last;
	uint8_t groups;
	unsigned int traits;
	enum x86_effect effect;
} opcodes[] = {
	{ 0x38, 0x3b, ANY_GROUP, MODRM, X86_OTHER },
	/* These stand for all eight kinds of arithmetic. */
	{ 0x00, 0x00, ANY_GROUP, MODRM | BYTE | TO_OPERAND, X86_OTHER },
	{ 0x01, 0x01, ANY_GROUP, MODRM | TO_OPERAND, X86_OTHER },
	{ 0x02, 0x02, ANY_GROUP, MODRM | BYTE | TO_REG, X86_OTHER },
	{ 0x03, 0x03, ANY_GROUP, MODRM | TO_REG, X86_OTHER },
	{ 0x04, 0x04, ANY_GROUP, IMMEDIATE_8 | TO_AX_DX, X86_OTHER },
	{ 0x05, 0x05, ANY_GROUP, IMMEDIATE_32 | TO_AX_DX, X86_OTHER },

	{ 0x50, 0x57, ANY_GROUP, IN_OPCODE, X86_PUSH },
	{ 0x58, 0x5f, ANY_GROUP, IN_OPCODE, X86_POP },
	{ 0x63, 0x63, ANY_GROUP, MODRM, X86_LOAD },
	{ 0x68, 0x68, ANY_GROUP, IMMEDIATE_32, X86_PUSH },
	{ 0x69, 0x69, ANY_GROUP, MODRM | IMMEDIATE_32 | TO_REG, X86_OTHER },
	{ 0x6a, 0x6a, ANY_GROUP, IMMEDIATE_8, X86_PUSH },
	{ 0x6b, 0x6b, ANY_GROUP, MODRM | IMMEDIATE_8 | TO_REG, X86_OTHER },
	{ 0x70, 0x7f, ANY_GROUP, IMMEDIATE_8, X86_BRANCH },
	{ 0x80, 0x80, 0x80, MODRM | IMMEDIATE_8, X86_OTHER },
	{ 0x80, 0x80, ANY_GROUP, MODRM | BYTE | IMMEDIATE_8 | TO_OPERAND, X86_OTHER },
	{ 0x81, 0x81, 0x80, MODRM | IMMEDIATE_32, X86_OTHER },
	{ 0x81, 0x81, 0x21, MODRM | IMMEDIATE_32, X86_ADD },
	{ 0x81, 0x81, ANY_GROUP, MODRM | IMMEDIATE_32 | TO_OPERAND, X86_OTHER },
	{ 0x83, 0x83, 0x80, MODRM | IMMEDIATE_8, X86_OTHER },
	{ 0x83, 0x83, 0x21, MODRM | IMMEDIATE_8, X86_ADD },
	{ 0x83, 0x83, ANY_GROUP, MODRM | IMMEDIATE_8 | TO_OPERAND, X86_OTHER },
	{ 0x84, 0x85, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x86, 0x86, ANY_GROUP, MODRM | BYTE | TO_REG | TO_OPERAND, X86_OTHER },
	{ 0x87, 0x87, ANY_GROUP, MODRM | TO_REG | TO_OPERAND, X86_OTHER },
	{ 0x88, 0x88, ANY_GROUP, MODRM | BYTE | TO_OPERAND, X86_OTHER },
	{ 0x89, 0x89, ANY_GROUP, MODRM, X86_STORE },
	{ 0x8a, 0x8a, ANY_GROUP, MODRM | BYTE | TO_REG, X86_OTHER },
	{ 0x8b, 0x8b, ANY_GROUP, MODRM, X86_LOAD },
	{ 0x8d, 0x8d, ANY_GROUP, MODRM, X86_ADDRESS },
	{ 0x90, 0x97, ANY_GROUP, IN_OPCODE | TO_OPERAND | TO_AX_DX, X86_OTHER },
	{ 0x98, 0x99, ANY_GROUP, TO_AX_DX, X86_OTHER },
	{ 0xa4, 0xa7, ANY_GROUP, STRING, X86_OTHER },
	{ 0xa8, 0xa8, ANY_GROUP, IMMEDIATE_8, X86_OTHER },
	{ 0xa9, 0xa9, ANY_GROUP, IMMEDIATE_32, X86_OTHER },
	{ 0xaa, 0xab, ANY_GROUP, STRING, X86_OTHER },
	{ 0xb0, 0xb7, ANY_GROUP, IN_OPCODE | BYTE | IMMEDIATE_8 | TO_OPERAND, X86_OTHER },
	{ 0xb8, 0xbf, ANY_GROUP, IN_OPCODE | IMMEDIATE_32 | IMMEDIATE_64 | TO_OPERAND, X86_OTHER },
	{ 0xc0, 0xc0, ANY_GROUP, MODRM | BYTE | IMMEDIATE_8 | TO_OPERAND, X86_OTHER },
	{ 0xc1, 0xc1, ANY_GROUP, MODRM | IMMEDIATE_8 | TO_OPERAND, X86_OTHER },
	{ 0xc3, 0xc3, ANY_GROUP, 0, X86_END },
	{ 0xc6, 0xc6, 0x01, MODRM | BYTE | IMMEDIATE_8 | TO_OPERAND, X86_OTHER },
	{ 0xc7, 0xc7, 0x01, MODRM | IMMEDIATE_32 | TO_OPERAND, X86_OTHER },
	{ 0xc9, 0xc9, ANY_GROUP, 0, X86_END },
	{ 0xcc, 0xcc, ANY_GROUP, 0, X86_END },
	{ 0xd1, 0xd1, ANY_GROUP, MODRM | TO_OPERAND, X86_OTHER },
	{ 0xd3, 0xd3, ANY_GROUP, MODRM | TO_OPERAND, X86_OTHER },
	{ 0xe8, 0xe8, ANY_GROUP, IMMEDIATE_32, X86_CALL },
	{ 0xe9, 0xe9, ANY_GROUP, IMMEDIATE_32, X86_JUMP },
	{ 0xeb, 0xeb, ANY_GROUP, IMMEDIATE_8, X86_JUMP },
	{ 0xf6, 0xf6, 0x01, MODRM | IMMEDIATE_8, X86_OTHER },
	{ 0xf7, 0xf7, 0x01, MODRM | IMMEDIATE_32, X86_OTHER },
	{ 0xf7, 0xf7, 0x0c, MODRM | TO_OPERAND, X86_OTHER },
	{ 0xf7, 0xf7, 0xf0, MODRM | TO_AX_DX, X86_OTHER },
	{ 0xff, 0xff, 0x03, MODRM | TO_OPERAND, X86_OTHER },
	{ 0xff, 0xff, 0x04, MODRM, X86_CALL },
	{ 0xff, 0xff, 0x10, MODRM, X86_JUMP_INDIRECT },
	{ 0xff, 0xff, 0x40, MODRM, X86_PUSH },

	{ 0x0f0b, 0x0f0b, ANY_GROUP, 0, X86_END },
	{ 0x0f10, 0x0f17, ANY_GROUP, MODRM | PACKED | TO_OPERAND, X86_OTHER },
	{ 0x0f18, 0x0f1f, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x0f28, 0x0f29, ANY_GROUP, MODRM | PACKED | TO_OPERAND, X86_OTHER },
	{ 0x0f40, 0x0f4f, ANY_GROUP, MODRM | TO_REG, X86_OTHER },
	{ 0x0f51, 0x0f6f, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x0f70, 0x0f73, ANY_GROUP, MODRM | IMMEDIATE_8, X86_OTHER },
	{ 0x0f74, 0x0f76, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x0f7e, 0x0f7e, ANY_GROUP, MODRM | TO_OPERAND, X86_OTHER },
	{ 0x0f7f, 0x0f7f, ANY_GROUP, MODRM | PACKED | TO_OPERAND, X86_OTHER },
	{ 0x0f80, 0x0f8f, ANY_GROUP, IMMEDIATE_32, X86_BRANCH },
	{ 0x0f90, 0x0f9f, ANY_GROUP, MODRM | BYTE | TO_OPERAND, X86_OTHER },
	{ 0x0fa3, 0x0fa3, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x0fab, 0x0fab, ANY_GROUP, MODRM | TO_OPERAND, X86_OTHER },
	{ 0x0faf, 0x0faf, ANY_GROUP, MODRM | TO_REG, X86_OTHER },
	{ 0x0fb1, 0x0fb1, ANY_GROUP, MODRM | TO_OPERAND | TO_AX_DX, X86_OTHER },
	{ 0x0fb3, 0x0fb3, ANY_GROUP, MODRM | TO_OPERAND, X86_OTHER },
	{ 0x0fb6, 0x0fb8, ANY_GROUP, MODRM | TO_REG, X86_OTHER },
	{ 0x0fba, 0x0fba, ANY_GROUP, MODRM | IMMEDIATE_8 | TO_OPERAND, X86_OTHER },
	{ 0x0fbb, 0x0fbb, ANY_GROUP, MODRM | TO_OPERAND, X86_OTHER },
	{ 0x0fbc, 0x0fbf, ANY_GROUP, MODRM | TO_REG, X86_OTHER },
	{ 0x0fc1, 0x0fc1, ANY_GROUP, MODRM | TO_REG | TO_OPERAND, X86_OTHER },
	{ 0x0fd1, 0x0fd5, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x0fd6, 0x0fd6, ANY_GROUP, MODRM | PACKED | TO_OPERAND, X86_OTHER },
	{ 0x0fd8, 0x0fe6, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x0fe8, 0x0ff6, ANY_GROUP, MODRM, X86_OTHER },
	{ 0x0ff8, 0x0ffe, ANY_GROUP, MODRM, X86_OTHER },
};

struct decoder {
	uint8_t bytes[MAX_LENGTH + 24]; /* padded, so that the length is checked once */
	unsigned int length;
	uint8_t rex;
	bool narrow;
	bool thread_local;
};

static int64_t number_take(struct decoder *decoder, unsigned int bytes)
{
	uint64_t value = 0, sign = UINT64_C(1) << (8 * bytes - 1);

	for (unsigned int i = 0; i < bytes; i++)
		value |= (uint64_t)decoder->bytes[decoder->length++] << 8 * i;
	return (int64_t)((value ^ sign) - sign);
}

static unsigned int opcode_take(struct decoder *decoder)
{
	static const uint8_t prefixes[] = { 0x66, 0xf0, 0xf2, 0xf3, 0x2e, 0x3e, 0x64 };
	unsigned int opcode;

	while (memchr(prefixes, decoder->bytes[decoder->length], sizeof(prefixes))) {
		decoder->thread_local |= decoder->bytes[decoder->length] == 0x64;
		decoder->narrow |= decoder->bytes[decoder->length++] == 0x66;
	}
	if ((decoder->bytes[decoder->length] & 0xf0) == 0x40)
		decoder->rex = decoder->bytes[decoder->length++];
	opcode = decoder->bytes[decoder->length++];
	if (opcode == 0x0f)
		return 0x0f00 | decoder->bytes[decoder->length++];
	return opcode < 0x38 || opcode == 0x3c || opcode == 0x3d ? opcode & 7 : opcode;
}

static const struct opcode *opcode_find(unsigned int opcode, unsigned int group)
{
	for (const struct opcode *row = opcodes; row < opcodes + ARRAY_SIZE(opcodes); row++)
		if (opcode >= row->first && opcode <= row->last && row->groups & 1U << group)
			return row;
	return NULL;
}

static void operand_take(struct decoder *decoder, struct x86_instruction *instruction)
{
	unsigned int modrm = decoder->bytes[decoder->length++];
	unsigned int mode = modrm >> 6, base = modrm & 7;

	instruction->reg = (modrm >> 3 & 7) | (decoder->rex & 4) << 1;
	instruction->in_memory = mode != 3;
	if (mode != 3 && base == X86_SP) {
		unsigned int scaled = decoder->bytes[decoder->length++];

		instruction->indexed = (scaled >> 3 & 7) != X86_SP || decoder->rex & 2;
		base = scaled & 7;
	}
	instruction->base = base | (decoder->rex & 1) << 3;
	if (mode == 0 && base == X86_BP)
		instruction->base = X86_NO_REGISTER;
	if (mode == 1)
		instruction->displacement = (int32_t)number_take(decoder, 1);
	else if (mode == 2 || instruction->base == X86_NO_REGISTER)
		instruction->displacement = (int32_t)number_take(decoder, 4);
}

static void writes_note(const struct decoder *decoder, unsigned int traits,
			struct x86_instruction *instruction)
{
	/* Without a prefix, bytes 4 to 7 are the second bytes of the first four registers. */
	if (traits & BYTE && !decoder->rex) {
		instruction->reg &= 3;
		instruction->base &= instruction->in_memory ? ~0U : 3;
	}
	instruction->writes_operand = traits & TO_OPERAND &&
				      (instruction->in_memory || !(traits & PACKED));
	if (traits & TO_REG)
		instruction->written |= 1U << instruction->reg;
	if (traits & TO_AX_DX)
		instruction->written |= 1U << X86_AX | 1U << X86_DX;
	if (traits & STRING)
		instruction->written |= 1U << X86_CX | 1U << X86_SI | 1U << X86_DI;
}

bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *instruction)
{
	struct decoder decoder = { 0 };
	const struct opcode *row;
	unsigned int opcode, group;
	bool wide;

	memcpy(decoder.bytes, code, min_u64(size, MAX_LENGTH));
	opcode = opcode_take(&decoder);
	group = decoder.bytes[decoder.length] >> 3 & 7;
	wide = decoder.rex & 8;
	row = opcode_find(opcode, group);
	if (!row || (decoder.narrow && !wide && row->effect > X86_ADD))
		return false;
	*instruction = (struct x86_instruction){ .effect = row->effect, .base = X86_NO_REGISTER };
	if (row->traits & MODRM)
		operand_take(&decoder, instruction);
	else if (row->traits & IN_OPCODE)
		instruction->base = (opcode & 7) | (decoder.rex & 1) << 3;
	if (row->traits & IMMEDIATE_64 && wide)
		instruction->immediate = number_take(&decoder, 8);
	else if (row->traits & IMMEDIATE_32)
		instruction->immediate = number_take(&decoder, decoder.narrow && !wide ? 2 : 4);
	else if (row->traits & IMMEDIATE_8)
		instruction->immediate = number_take(&decoder, 1);
	if (row->effect == X86_ADD && group)
		instruction->immediate = -instruction->immediate;
	/* Only the return follows the canary's check, or a call that seems to return and does not. */
	if (decoder.thread_local && opcode == 0x03 && instruction->displacement == CANARY_OFFSET)
		instruction->effect = X86_END;

	if (row->traits & PACKED)
		instruction->operand_bytes = 16;
	else
		instruction->operand_bytes = wide ? 8 : decoder.narrow && opcode < 0x0f00 ? 2 : 4;
	writes_note(&decoder, row->traits, instruction);
	instruction->length = decoder.length;
	return decoder.length <= min_u64(size, MAX_LENGTH);
}
