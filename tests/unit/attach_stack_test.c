// SPDX-License-Identifier: MIT
/* Unwinding from each instruction of a call, which the processor's trap flag steps through. */
#include <dlfcn.h>
#include <fcntl.h>
#include <kselftest_harness.h>
#include <signal.h>

#include "daemon/attach_mpi_stack.h"

#ifdef __x86_64__

#define TRAP_FLAG 0x100
/* The vDSO reads the clock again for as long as a tick interrupts it. */
#define MAX_STEPS 400

static struct {
	struct attach_code code;
	struct unwinder unwinder;
	struct stack stack;
	int memory;
	uint64_t caller; /* a return address that every unwinding must come to */
	bool over;
	unsigned int steps, steps_in_vdso, failures;
} walk;

static bool stack_has_caller(void)
{
	for (size_t i = 0; i < walk.stack.frame_count; i++)
		if (walk.stack.frames[i].instruction == walk.caller)
			return true;
	return false;
}

static void step_take(int signal, siginfo_t *info, void *context)
{
	static const int order[X86_REGISTERS] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX,
						  REG_RSP, REG_RBP, REG_RSI, REG_RDI,
						  REG_R8,  REG_R9,  REG_R10, REG_R11,
						  REG_R12, REG_R13, REG_R14, REG_R15 };
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	struct stack_frame *frame = walk.stack.frames;

	if (walk.over || ++walk.steps == MAX_STEPS) {
		registers[REG_EFL] &= ~TRAP_FLAG;
		return;
	}
	registers[REG_EFL] |= TRAP_FLAG;
	*frame = (struct stack_frame){ .instruction = registers[REG_RIP], .known = ~0U };
	for (int i = 0; i < X86_REGISTERS; i++)
		frame->registers[i] = registers[order[i]];
	walk.stack.size =
		pread(walk.memory, walk.stack.bytes, sizeof(walk.stack.bytes), registers[REG_RSP]);
	walk.steps_in_vdso += attach_code_find(&walk.code, frame->instruction)->vdso;
	walk.failures += !stack_unwind(&walk.stack, &walk.unwinder) || !stack_has_caller();
}

/* With both of these arrays, the frame's rules become expressions. */
static __attribute__((noinline, no_sanitize_address)) void realigned_read_clock(size_t bytes)
{
	_Alignas(64) struct timespec now;
	char more[bytes];

	walk.caller = (uintptr_t)__builtin_return_address(0);
	__asm__ volatile("" : : "r"(more) : "memory");
	clock_gettime(CLOCK_MONOTONIC, &now);
	__asm__ volatile("int3" : : : "memory");
	clock_gettime(CLOCK_MONOTONIC, &now);
	__atomic_store_n(&walk.over, true, __ATOMIC_SEQ_CST);
}

TEST(a_stub_the_vdso_and_a_realigned_frame_are_unwound)
{
	const struct sigaction action = { .sa_sigaction = step_take, .sa_flags = SA_SIGINFO };
	volatile size_t bytes = 100;
	Dl_info file;

	ASSERT_EQ(0, attach_code_read(&walk.code, open("/proc/self", O_RDONLY), NULL));
	/* By name, since map_files is for root only. */
	vector_for_each(mapping, &walk.code.mappings)
		if (dladdr((void *)mapping->start, &file))
			mapping->fd = open(file.dli_fname, O_RDONLY);
	walk.unwinder.code = &walk.code;
	walk.memory = open("/proc/self/mem", O_RDONLY);
	sigaction(SIGTRAP, &action, NULL);
	realigned_read_clock(bytes);
	EXPECT_LT(0, walk.steps_in_vdso);
	EXPECT_EQ(0, walk.failures);
	unwinder_free(&walk.unwinder);
	attach_code_free(&walk.code);
}

#else

TEST(a_stub_the_vdso_and_a_realigned_frame_are_unwound)
{
	SKIP(return, "stacks are read only on x86-64");
}

#endif

TEST_HARNESS_MAIN
