// SPDX-License-Identifier: MIT
#include "daemon/bpf_support.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vernier/bpf_counters.h>

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"
#define MESSAGE_BATCH 256
#define BUSY_RECORD_TRIES 64
#define EVENT_PASSES 8

/* libbpf has one log for the whole process, and sources are never called at the same time. */
static char first_warning[400];

/* The verifier gives its verdict on the last line but one, before its statistics. */
static const char *verifier_verdict(const char *log)
{
	const char *end = strstr(log, "\nprocessed ");
	const char *start = end ? memrchr(log, '\n', end - log) : NULL;

	return start ? start + 1 : log;
}

static PRINTF_LIKE(2, 0) int keep_warning(enum libbpf_print_level level, const char *format,
					  va_list arguments)
{
	const char *line;
	char *text;

	if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0)
		return 0;
	line = verifier_verdict(text);
	if (!first_warning[0] || line != text)
		snprintf(first_warning, sizeof(first_warning), "%.*s", (int)strcspn(line, "\n"),
			 line);
	free(text);
	return 0;
}

void bpf_capture_log(void)
{
	first_warning[0] = '\0';
	libbpf_set_print(keep_warning);
}

int bpf_failure(struct error *error, int code, const char *action)
{
	if (code == -EPERM || (code == -EACCES && geteuid()))
		return error_set(error, code, "cannot %s: not permitted; %s", action,
				 geteuid() ?
					 "run vernierd as root" :
					 "a container, a security module or lockdown forbids it");
	if (access(KERNEL_BTF_PATH, R_OK))
		return error_set(error, code,
				 "cannot %s: there is no " KERNEL_BTF_PATH
				 "; use a kernel built with CONFIG_DEBUG_INFO_BTF",
				 action);
	if (first_warning[0])
		return error_set(error, code, "cannot %s: %s (%s)", action, strerror(-code),
				 first_warning);
	return error_system(error, code, "cannot %s", action);
}

void bpf_release_memory(void)
{
	malloc_trim(0);
}

static size_t page_bytes(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

int bpf_ring_resize(struct bpf_map *map, uint64_t size_bytes)
{
	return bpf_map__set_max_entries(map, max_u64(size_bytes, page_bytes()));
}

/* After the producer's page the kernel maps the data twice, so that no record wraps. */
static size_t producer_mapping_bytes(const struct bpf_ring *ring)
{
	return page_bytes() + 2 * ring->size_bytes;
}

static int ring_map(struct bpf_ring *ring, int fd)
{
	char *pages;

	pages = mmap(NULL, page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED)
		return -errno;
	ring->consumer = (unsigned long *)pages;

	pages = mmap(NULL, producer_mapping_bytes(ring), PROT_READ, MAP_SHARED, fd,
		     (off_t)page_bytes());
	if (pages == MAP_FAILED)
		return -errno;
	ring->producer = (const unsigned long *)pages;
	ring->data = pages + page_bytes();
	return 0;
}

/* libbpf's own reader cannot stop at a mark, and never returns while producers keep up with it. */
int bpf_ring_open(struct bpf_ring *ring, const struct bpf_map *map, int epoll_fd,
		  struct error *error)
{
	/* By level, a ring with one message in it would be readable, and nothing batched. */
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
	int status;

	*ring = (struct bpf_ring){ .size_bytes = bpf_map__max_entries(map) };
	status = ring_map(ring, bpf_map__fd(map));
	if (!status && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, bpf_map__fd(map), &interest))
		status = -errno;
	if (!status)
		return 0;
	bpf_ring_close(ring);
	return error_system(error, status, "cannot map the BPF ring \"%s\"", bpf_map__name(map));
}

void bpf_ring_close(struct bpf_ring *ring)
{
	if (ring->consumer)
		munmap(ring->consumer, page_bytes());
	if (ring->producer)
		munmap((void *)ring->producer, producer_mapping_bytes(ring));
	*ring = (struct bpf_ring){ 0 };
}

void bpf_wakeups_clear(int epoll_fd)
{
	struct epoll_event ready[8];

	epoll_wait(epoll_fd, ready, ARRAY_SIZE(ready), 0);
}

void bpf_ring_mark(struct bpf_ring *ring)
{
	ring->mark = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

/* A producer is busy with a record for well under a microsecond, unless it was preempted. */
static uint32_t record_header(const char *record)
{
	uint32_t header = BPF_RINGBUF_BUSY_BIT;

	for (int try = 0; try < BUSY_RECORD_TRIES; try++) {
		header = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);
		if (likely(!(header & BPF_RINGBUF_BUSY_BIT)))
			break;
		sched_yield();
	}
	return header;
}

struct message_batch {
	struct vernier_message messages[MESSAGE_BATCH];
	size_t count;
};

static void batch_deliver(struct message_batch *batch, const struct sink *sink)
{
	if (batch->count)
		sink->messages(sink->context, batch->messages, batch->count);
	batch->count = 0;
}

bool bpf_ring_drain(struct bpf_ring *ring, const struct sink *sink)
{
	unsigned long position = *ring->consumer;
	struct message_batch batch;

	batch.count = 0;
	while ((long)(ring->mark - position) > 0) {
		const char *record = ring->data + (position & (ring->size_bytes - 1));
		const void *payload = record + BPF_RINGBUF_HDR_SZ;
		uint32_t header = record_header(record);

		if (header & BPF_RINGBUF_BUSY_BIT)
			break;
		/* A discarded record has a flag in its header, and so matches neither size. */
		if (header == sizeof(struct vernier_message)) {
			memcpy(&batch.messages[batch.count++], payload, header);
		} else if (header == sizeof(struct vernier_event)) {
			batch_deliver(&batch, sink);
			sink->event(sink->context, payload);
		}
		position += BPF_RINGBUF_HDR_SZ + (((header & ~BPF_RINGBUF_DISCARD_BIT) + 7) & ~7U);
		if (batch.count == MESSAGE_BATCH) {
			__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
			batch_deliver(&batch, sink);
		}
	}
	__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
	batch_deliver(&batch, sink);
	return (long)(ring->mark - position) <= 0;
}

bool bpf_ring_drain_events(struct bpf_ring *ring, const struct sink *sink)
{
	/* An event that comes while earlier ones are being delivered wakes nobody: look again. */
	for (int pass = 0; pass < EVENT_PASSES; pass++) {
		bpf_ring_mark(ring);
		if (ring->mark == *ring->consumer)
			break;
		if (!bpf_ring_drain(ring, sink))
			return pass > 0;
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
	}
	return true;
}

void bpf_counters_add(const struct bpf_map *map, struct source_counts *counts)
{
	int cpu_count = libbpf_num_possible_cpus();
	uint32_t key = 0;

	if (cpu_count <= 0)
		return;

	/* 256 KiB at the kernel's limit of 8,192 CPUs; a failed allocation would read as zero. */
	struct ring_counters cpus[cpu_count];

	if (bpf_map__lookup_elem(map, &key, sizeof(key), cpus, sizeof(cpus), 0))
		return;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		counts->messages_made += cpus[cpu].messages_made;
		counts->messages_dropped += cpus[cpu].messages_dropped;
		counts->events_made += cpus[cpu].events_made;
		counts->events_dropped += cpus[cpu].events_dropped;
	}
}

uint64_t bpf_program_misses(const struct bpf_program *program)
{
	return bpf_program_fd_misses(bpf_program__fd(program));
}

uint64_t bpf_program_fd_misses(int fd)
{
	struct bpf_prog_info info;
	uint32_t size = sizeof(info);

	memset(&info, 0, sizeof(info));
	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
		return 0;
	return info.recursion_misses;
}

/* Linux 6.7's struct bpf_link_info for a kprobe, which older headers lack. */
struct kprobe_link_info {
	uint32_t link_type, link_id, program_id, padding;
	uint32_t event_type, event_padding;
	uint64_t function_name;
	uint32_t name_length, offset;
	uint64_t address;
	uint64_t missed;
};

uint64_t bpf_kprobe_misses(const struct bpf_link *link)
{
	/* An older kernel leaves alone what it does not know. */
	struct kprobe_link_info info = { 0 };
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_link__fd(link), &info, &size))
		return 0;
	return info.missed;
}

/* @status[@key], which @make makes if it is missing. NULL when out of memory. */
static struct json_object *member_get(struct json_object *status, const char *key,
				      struct json_object *(*make)(void))
{
	struct json_object *member = json_object_object_get(status, key);

	if (member)
		return member;
	member = make();
	if (member && json_object_object_add(status, key, member)) {
		json_object_put(member);
		return NULL;
	}
	return member;
}

void bpf_describe_hook(struct json_object *status, const char *name, const char *state,
		       const char *sees, const char *reason)
{
	struct json_object *hooks = member_get(status, "hooks", json_object_new_array);
	struct json_object *hook = json_object_new_object();

	if (!hooks || !hook || json_object_array_add(hooks, hook)) {
		json_object_put(hook);
		return;
	}
	json_object_object_add(hook, "name", json_object_new_string(name));
	json_object_object_add(hook, "state", json_object_new_string(state));
	json_object_object_add(hook, "sees", json_object_new_string(sees));
	if (reason)
		json_object_object_add(hook, "reason", json_object_new_string(reason));
}

void bpf_describe_drops(struct json_object *status, const char *cause, uint64_t count)
{
	struct json_object *causes = member_get(status, "dropped_by_cause", json_object_new_object);

	if (causes)
		json_object_object_add(causes, cause, json_object_new_uint64(count));
}
