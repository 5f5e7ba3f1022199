// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_threads.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SAMPLE_AFTER_NS 50000
#define SAMPLE_TIMEOUT_MS 200
#define SAMPLE_RING_BYTES (64 << 10)
/* AX to IP, and R8 to R15, of enum perf_event_x86_regs. */
#define SAMPLE_REGISTERS 0xff01ff
#define SAMPLE_IP X86_NO_REGISTER

static const uint8_t sample_order[] = { X86_AX,	 X86_BX,  X86_CX,    X86_DX,  X86_SI, X86_DI,
					X86_BP,	 X86_SP,  SAMPLE_IP, X86_R8,  X86_R9, X86_R10,
					X86_R11, X86_R12, X86_R13,   X86_R14, X86_R15 };

struct sample {
	struct perf_event_header header;
	uint64_t abi;
	uint64_t registers[ARRAY_SIZE(sample_order)];
	uint64_t room; /* less than was asked near the end of the address space, as without ASLR */
	char bytes[]; /* and after them, how many were filled */
};

static int listing_read(int fd, uint32_t pid, mpi_threads *threads)
{
	struct mpi_thread thread;

	while (threads->count < MPI_MAX_THREADS) {
		ssize_t size = 0;

		/* A read ends where the kernel's buffer does, which may be inside a record. */
		while (size < (ssize_t)sizeof(thread)) {
			ssize_t more = read(fd, (char *)&thread + size, sizeof(thread) - size);

			if (more <= 0)
				return more ? -errno : 0;
			size += more;
		}
		if (thread.pid == pid && vector_push(threads, thread))
			return -ENOMEM;
	}
	return 0;
}

/* With a @tid, that thread alone. */
static int threads_list(const struct mpi_object *object, uint32_t pid, uint32_t tid,
			mpi_threads *threads)
{
	union bpf_iter_link_info which = { .task = { .tid = tid, .pid = tid ? 0 : pid } };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which,
		    .iter_info_len = sizeof(which));
	int link = bpf_link_create(object->lister, 0, BPF_TRACE_ITER, &options);
	int fd = link < 0 ? link : bpf_iter_create(link);
	int status = fd < 0 ? fd : listing_read(fd, pid, threads);

	if (fd >= 0)
		close(fd);
	if (link >= 0)
		close(link);
	return status;
}

int mpi_threads_list(const struct mpi_object *object, uint32_t pid, mpi_threads *threads)
{
	return threads_list(object, pid, 0, threads);
}

static bool thread_refresh(const struct mpi_object *object, struct mpi_thread *thread)
{
	mpi_threads threads = { 0 };
	bool found = !threads_list(object, thread->pid, thread->tid, &threads) && threads.count;

	if (found)
		*thread = threads.items[0];
	vector_free(&threads);
	return found;
}

static void resting_copy(const struct mpi_registers *saved, int memory, struct stack *stack)
{
	ssize_t size = pread(memory, stack->bytes, sizeof(stack->bytes), (off_t)saved->sp);

	stack->size = size < 0 ? 0 : (size_t)size;
	stack->frames[0] = (struct stack_frame){
		saved->ip,
		{ saved->ax, saved->cx, saved->dx, saved->bx, saved->sp, saved->bp, saved->si,
		  saved->di, saved->r8, saved->r9, saved->r10, saved->r11, saved->r12, saved->r13,
		  saved->r14, saved->r15 },
		~0U,
	};
}

static bool sample_take(const struct perf_event_mmap_page *page, struct stack *stack)
{
	const struct sample *sample = (const void *)((const char *)page + page->data_offset);
	struct stack_frame *frame = &stack->frames[0];
	uint64_t filled;

	if (__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) < sizeof(*sample) ||
	    sample->header.type != PERF_RECORD_SAMPLE || sample->abi != PERF_SAMPLE_REGS_ABI_64 ||
	    sample->room > STACK_COPY_BYTES ||
	    sample->header.size != sizeof(*sample) + sample->room + sizeof(filled))
		return false;
	memcpy(&filled, sample->bytes + sample->room, sizeof(filled));
	for (size_t i = 0; i < ARRAY_SIZE(sample_order); i++)
		*(sample_order[i] == SAMPLE_IP ?
			  &frame->instruction :
			  &frame->registers[sample_order[i]]) = sample->registers[i];
	frame->known = ~0U;
	stack->size = min_u64(filled, sample->room);
	memcpy(stack->bytes, sample->bytes, stack->size);
	return true;
}

/* The event switches itself off after one sample. */
static bool running_copy(uint32_t tid, struct stack *stack)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_AFTER_NS,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = SAMPLE_REGISTERS,
		.sample_stack_user = STACK_COPY_BYTES,
		.disabled = 1,
		.wakeup_events = 1,
	};
	size_t bytes = (size_t)getpagesize() + SAMPLE_RING_BYTES;
	struct pollfd event = { .events = POLLIN };
	bool taken = false;
	void *page;

	event.fd =
		(int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (event.fd < 0)
		return false;
	page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.fd, 0);
	if (page != MAP_FAILED) {
		taken = !ioctl(event.fd, PERF_EVENT_IOC_REFRESH, 1) &&
			poll(&event, 1, SAMPLE_TIMEOUT_MS) > 0 && sample_take(page, stack);
		munmap(page, bytes);
	}
	close(event.fd);
	return taken;
}

bool mpi_thread_sample(const struct mpi_object *object, int memory, struct mpi_thread *thread,
		       struct stack *stack)
{
	uint64_t entered_ns = thread->entry.time_ns, switches = thread->switches;
	bool rested = !thread->on_cpu;

	if (rested) {
		resting_copy(&thread->registers, memory, stack);
		if (!thread_refresh(object, thread))
			return false;
		rested = !thread->on_cpu && thread->switches == switches;
	}
	if (!rested) {
		bool taken = running_copy(thread->tid, stack);

		/* This also proves that the tid was still that process's. */
		if (!thread_refresh(object, thread) || !taken)
			return false;
	}
	return thread->entry.time_ns == entered_ns;
}
