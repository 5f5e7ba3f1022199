// SPDX-License-Identifier: MIT
#include "daemon/attach_probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/attach_elf.h"

/* A provider has about 30 functions to probe, and some have a few variants of each. */
#define MAX_PROBES 256

struct probe {
	dev_t device;
	ino_t inode;
	uint64_t offset;
	enum attach_role role;
	int on_entry; /* links, or -1 */
	int on_return;
	uint64_t since_ns;
};

struct slot {
	int index;
	enum attach_role role;
	const char *name;
};

static const struct slot library_slots[] = {
	{ 0, ROLE_DESTROY_QP, "ibv_destroy_qp" },
	{ 0, ROLE_CREATE_AH, "ibv_create_ah" },
	{ 0, ROLE_MODIFY_QP, "ibv_modify_qp" },
	{ 0, ROLE_ALLOC_PD, "ibv_alloc_pd" },
};

static const struct slot context_slots[] = {
	{ 0, ROLE_POLL_CQ, "poll_cq" },
	{ 1, ROLE_POST_SEND, "post_send" },
};

static const struct slot qp_slots[] = {
	{ VERBS_QP_ABORT, ROLE_WR_ABORT, "wr_abort" },
	{ VERBS_QP_COMPLETE, ROLE_WR_COMPLETE, "wr_complete" },
	{ VERBS_QP_SET_UD_ADDR, ROLE_WR_SET_UD_ADDR, "wr_set_ud_addr" },
	{ VERBS_QP_SET_INLINE, ROLE_WR_SET_INLINE, "wr_set_inline_data" },
	{ VERBS_QP_SET_INLINE_LIST, ROLE_WR_SET_INLINE_LIST, "wr_set_inline_data_list" },
	{ VERBS_QP_SET_SGE, ROLE_WR_SET_SGE, "wr_set_sge" },
	{ VERBS_QP_SET_SGE_LIST, ROLE_WR_SET_SGE_LIST, "wr_set_sge_list" },
	{ VERBS_QP_SEND, ROLE_WR_SEND, "wr_send" },
	{ VERBS_QP_SEND_IMM, ROLE_WR_SEND, "wr_send_imm" },
	{ VERBS_QP_SEND_INV, ROLE_WR_SEND, "wr_send_inv" },
	{ VERBS_QP_SEND_TSO, ROLE_WR_SEND_TSO, "wr_send_tso" },
	{ VERBS_QP_WRITE, ROLE_WR_WRITE, "wr_rdma_write" },
	{ VERBS_QP_WRITE_IMM, ROLE_WR_WRITE, "wr_rdma_write_imm" },
	{ VERBS_QP_READ, ROLE_WR_READ, "wr_rdma_read" },
	{ VERBS_QP_CMP_SWP, ROLE_WR_ATOMIC, "wr_atomic_cmp_swp" },
	{ VERBS_QP_FETCH_ADD, ROLE_WR_ATOMIC, "wr_atomic_fetch_add" },
	{ VERBS_QP_ATOMIC_WRITE, ROLE_WR_ATOMIC_WRITE, "wr_atomic_write" },
};

static const struct slot cq_slots[] = {
	{ VERBS_CQ_END_POLL, ROLE_END_POLL, "end_poll" },
	{ VERBS_CQ_READ_OPCODE, ROLE_READ_OPCODE, "read_opcode" },
	{ VERBS_CQ_READ_VENDOR_ERR, ROLE_READ_VENDOR_ERR, "read_vendor_err" },
	{ VERBS_CQ_READ_BYTE_LEN, ROLE_READ_BYTE_LEN, "read_byte_len" },
	{ VERBS_CQ_READ_QP_NUM, ROLE_READ_QP_NUM, "read_qp_num" },
	{ VERBS_CQ_READ_SRC_QP, ROLE_READ_SRC_QP, "read_src_qp" },
	{ VERBS_CQ_READ_SLID, ROLE_READ_SLID, "read_slid" },
	{ VERBS_CQ_NEXT_POLL, ROLE_POLL_STEP, "next_poll" },
	{ VERBS_CQ_START_POLL, ROLE_POLL_STEP, "start_poll" },
};

static bool process_ended(const struct attach_probes *probes)
{
	struct pollfd process = { .fd = probes->pid_fd, .events = POLLIN };

	return poll(&process, 1, 0) > 0;
}

/* Not by libbpf, whose log is not for threads and whose links each keep a second file open. */
int attach_probes_link(const struct attach_probes *probes, struct perf_event_attr *attributes,
		       int program_fd, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int event_fd = (int)syscall(SYS_perf_event_open, attributes, probes->pid, -1, -1,
				    PERF_FLAG_FD_CLOEXEC);
	int link_fd;

	if (event_fd < 0)
		return -errno;
	/* Had the process ended, its pid could be another's. */
	link_fd = process_ended(probes) ?
			  -ESRCH :
			  bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
	close(event_fd);
	return link_fd;
}

static int link_open(const struct attach_probes *probes, const struct probe *probe, int file_fd,
		     int program_fd, uint64_t flags)
{
	char path[32];
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = probes->object->uprobe_type,
		.config = flags,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = probe->offset,
	};

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file_fd);
	return attach_probes_link(probes, &attributes, program_fd,
				  ATTACH_COOKIE(probes->serial, probe->role));
}

static void probe_close(const struct probe *probe)
{
	if (probe->on_entry >= 0)
		close(probe->on_entry);
	if (probe->on_return >= 0)
		close(probe->on_return);
}

/* The return first, so that every call whose entry is seen is seen to end. */
static int probe_open(const struct attach_probes *probes, struct probe *probe, int file_fd)
{
	const struct attach_object *object = probes->object;

	if (object->on_return[probe->role]) {
		probe->on_return = link_open(probes, probe, file_fd, object->on_return[probe->role],
					     object->uprobe_return_flag);
		if (probe->on_return < 0)
			return probe->on_return;
	}
	probe->on_entry = link_open(probes, probe, file_fd, object->on_entry[probe->role], 0);
	if (probe->on_entry < 0) {
		probe_close(probe);
		return probe->on_entry;
	}
	probe->since_ns = clock_ns(CLOCK_MONOTONIC);
	return 0;
}

/* @file is open. Raises @since_ns to when the probe was placed, which may be long ago. */
static int probe_add(struct attach_probes *probes, const struct code_mapping *file, uint64_t offset,
		     const struct slot *slot, uint64_t *since_ns, struct error *error)
{
	struct probe probe = { file->device, file->inode, offset, slot->role, -1, -1, 0 };
	int status;

	vector_for_each(placed, &probes->placed) {
		if (placed->device == probe.device && placed->inode == probe.inode &&
		    placed->offset == offset && placed->role == probe.role) {
			*since_ns = max_u64(*since_ns, placed->since_ns);
			return 0;
		}
	}
	if (probes->placed.count >= MAX_PROBES)
		return error_set(error, -E2BIG, "it has more than %d functions to probe",
				 MAX_PROBES);
	if (vector_reserve(&probes->placed, probes->placed.count + 1))
		return error_no_memory(error);
	status = attach_elf_check_function(file->fd, offset, error);
	if (status)
		return error_prefix(error, status, "will not probe %s in %s", slot->name,
				    file->name);
	status = probe_open(probes, &probe, file->fd);
	if (status)
		return error_system(error, status, "cannot probe %s in %s", slot->name, file->name);
	*since_ns = probe.since_ns;
	return vector_push(&probes->placed, probe);
}

int attach_probes_add_library(struct attach_probes *probes, const struct attach_code *code,
			      struct code_mapping *library, struct error *error)
{
	int status = attach_code_open(code, library, error);
	uint64_t offset, since_ns = 0;

	for (size_t i = 0; !status && i < ARRAY_SIZE(library_slots); i++) {
		status = attach_elf_find_function(library->fd, library_slots[i].name, &offset,
						  error);
		if (status)
			return error_prefix(error, status, "%s", library->name);
		status = probe_add(probes, library, offset, &library_slots[i], &since_ns, error);
	}
	return status;
}

/* A slot that points at no code is one that the provider left unset. */
static int slots_add(struct attach_probes *probes, const struct attach_code *code,
		     const struct slot *slots, size_t count, const __u64 *functions,
		     uint64_t *since_ns, struct error *error)
{
	int status = 0;

	for (const struct slot *slot = slots; !status && slot < slots + count; slot++) {
		uint64_t address = functions[slot->index];
		struct code_mapping *file = attach_code_find(code, address);

		if (!file)
			continue;
		status = attach_code_open(code, file, error);
		if (status)
			return error_prefix(error, status, "will not probe %s", slot->name);
		status = probe_add(probes, file, address - file->start + file->offset, slot,
				   since_ns, error);
	}
	return status;
}

static bool all_code(const struct attach_code *code, const __u64 *functions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!attach_code_find(code, functions[i]))
			return false;
	return true;
}

/* Only libibverbs knows which objects are extended, but those all have these three functions. */
int attach_probes_add_provider(struct attach_probes *probes, const struct attach_code *code,
			       const struct attach_functions *functions, uint64_t *since_ns,
			       struct error *error)
{
	const __u64 context[] = { functions->poll_cq, functions->post_send };
	const __u64 *cqs[] = { functions->recv_cq, functions->send_cq };
	int status;

	*since_ns = 0;
	if (!all_code(code, context, ARRAY_SIZE(context)))
		return error_set(error, -EFAULT,
				 "its verbs context has a post_send or poll_cq that is not code");
	status = slots_add(probes, code, context_slots, ARRAY_SIZE(context_slots), context,
			   since_ns, error);
	if (!status && all_code(code, &functions->qp[VERBS_QP_START], 3))
		status = slots_add(probes, code, qp_slots, ARRAY_SIZE(qp_slots), functions->qp,
				   since_ns, error);
	for (size_t i = 0; !status && i < ARRAY_SIZE(cqs); i++)
		if (all_code(code, &cqs[i][VERBS_CQ_START_POLL], 3))
			status = slots_add(probes, code, cq_slots, ARRAY_SIZE(cq_slots), cqs[i],
					   since_ns, error);
	return status;
}

void attach_probes_remove(struct attach_probes *probes)
{
	while (probes->placed.count)
		probe_close(&probes->placed.items[--probes->placed.count]);
	vector_free(&probes->placed);
}
