// SPDX-License-Identifier: MIT
#include "analysis/faults.h"

#include <errno.h>

#include "analysis/order.h"
#include "analysis/queue_pairs.h"

/* Jobs' records of one port event are no further apart than this. */
#define SAME_EVENT_NS NS_PER_SECOND

/* Of enum ibv_wc_status. */
enum {
	STATUS_LOCAL_LENGTH = 1,
	STATUS_LOCAL_OPERATION = 2,
	STATUS_LOCAL_PROTECTION = 4,
	STATUS_FLUSHED = 5,
	STATUS_LOCAL_ACCESS = 8,
	STATUS_REMOTE_INVALID = 9,
	STATUS_REMOTE_ACCESS = 10,
	STATUS_REMOTE_OPERATION = 11,
	STATUS_RETRY_EXCEEDED = 12,
	STATUS_RECEIVER_NOT_READY = 13,
};

static bool fault_is_of_queue_pair(const struct fault *fault)
{
	return fault->kind == VERNIER__FAULT_KIND__FAULT_KIND_QUEUE_PAIR;
}

static void fault_find_ends(struct fault *fault, struct catalog *catalog,
			    const struct stream *stream, const Vernier__Fault *message)
{
	const Vernier__Peer *peer = stream_peer(stream, message->peer);
	struct queue_pair local = { .port = fault->local.port,
				    .number = message->qp_number,
				    .process = fault->local.process,
				    .start_ns = message->time_ns,
				    .end_ns = message->time_ns };
	const struct queue_pair *known =
		queue_pairs_find(catalog, local.port, local.number, message->time_ns);
	address_id address;

	/* The far end may have died long before this end noticed: go by the whole lifetime. */
	if (known && known->process == local.process) {
		local = *known;
		fault->queue_pair = known;
		fault->created_ns = known->older ? 0 : known->start_ns;
	}
	if (peer && peer->qp_number)
		local.remote_number = peer->qp_number;
	address = catalog_peer_address(catalog, local.port, peer);
	local.remote_address = address ?: local.remote_address;
	fault->remote = resolve_queue_pair(catalog, &local);
}

int faults_add(struct faults *faults, const struct stream *stream)
{
	struct catalog *catalog = faults->catalog;

	for (size_t i = 0; i < stream->snapshot->n_faults; i++) {
		const Vernier__Fault *message = stream->snapshot->faults[i];
		process_id process = stream->processes[message->process];
		struct fault fault = {
			.kind = message->kind,
			.time_ns = message->time_ns,
			.cleared_ns = message->cleared_ns,
			.source = enum_known(message->source, SOURCE_COUNT),
			.local = { catalog_process_party(catalog, process), process,
				   stream->ports[message->port],
				   addresses_add_gid(&catalog->addresses, message->gid),
				   message->qp_number },
			.status = message->status,
			.vendor_code = message->vendor_code,
			.event_known = message->event_known,
			.event = message->event,
			.delivery = message->delivery,
			.stream = stream->index,
			.boot = catalog->processes.items[process].boot,
			.pid = catalog->processes.items[process].pid,
		};

		if (message->process && !catalog->processes.items[process].selected)
			continue;
		if (fault_is_of_queue_pair(&fault))
			fault_find_ends(&fault, catalog, stream, message);
		if (vector_push(&faults->list, fault))
			return -ENOMEM;
	}
	return 0;
}

static int fault_compare_subject(const struct fault *a, const struct fault *b)
{
	int order = compare_u64(a->kind, b->kind) ?: compare_u64(a->local.port, b->local.port);

	order = order ?: compare_u64(a->local.qp_number, b->local.qp_number);
	return order ?: compare_u64(a->pid, b->pid) ?: compare_u64(a->boot, b->boot);
}

static int fault_compare_records(const void *left, const void *right, void *unused)
{
	const struct fault *a = left, *b = right;

	return fault_compare_subject(a, b) ?: compare_u64(a->time_ns, b->time_ns);
}

static int fault_compare_times(const void *left, const void *right, void *context)
{
	const struct catalog *catalog = context;
	const struct fault *a = left, *b = right;
	int order = compare_u64(a->time_ns, b->time_ns);

	order = order ?:
			names_compare(&catalog->names, catalog->ports.items[a->local.port].host,
				      catalog->ports.items[b->local.port].host);
	return order ?: fault_compare_subject(a, b);
}

static bool fault_has_job(const struct fault *fault, const char *job)
{
	for (size_t i = 0; i < fault->job_count; i++)
		if (!strcmp(fault->jobs[i], job))
			return true;
	return false;
}

/* Whether @later, which @job recorded, is another record of @first. */
static bool fault_repeats(const struct fault *first, const struct fault *later, const char *job)
{
	if (fault_compare_subject(first, later) || first->stream == later->stream)
		return false;
	/* A restarted daemon finds the failed queue pair again, unless its number was reused. */
	if (fault_is_of_queue_pair(first))
		return later->created_ns <= first->time_ns;
	return later->time_ns - first->time_ns <= SAME_EVENT_NS && !fault_has_job(first, job);
}

static void fault_absorb(struct fault *first, const struct fault *later)
{
	if (!first->status) {
		first->status = later->status;
		first->vendor_code = later->vendor_code;
	}
	if (!first->event_known) {
		first->event_known = later->event_known;
		first->event = later->event;
	}
	if (!first->remote.process && later->remote.process)
		first->remote = later->remote;
	first->delivery = first->delivery ?: later->delivery;
	first->cleared_ns = max_u64(first->cleared_ns, later->cleared_ns);
}

static int job_id_compare(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return compare_u64(!strcmp(a, PORTS_JOB), !strcmp(b, PORTS_JOB)) ?: strverscmp(a, b);
}

static void faults_join(struct faults *faults)
{
	struct fault *first = NULL;
	size_t kept = 0;

	vector_sort(&faults->list, fault_compare_records, NULL);
	for (size_t i = 0; i < faults->list.count; i++) {
		const struct fault *fault = &faults->list.items[i];
		const char *job = dump_header(faults->catalog->dump, fault->stream)->job->id;

		if (!first || !fault_repeats(first, fault, job)) {
			first = &faults->list.items[kept++];
			*first = *fault;
			first->jobs = &faults->job_ids[i];
			first->jobs[0] = job;
			first->job_count = 1;
			continue;
		}
		fault_absorb(first, fault);
		if (!fault_has_job(first, job))
			first->jobs[first->job_count++] = job;
	}
	faults->list.count = kept;
}

/* @failed_ns has the time at which each of the catalog's queue pairs failed, or 0. */
static enum peer_state fault_peer_state(const struct catalog *catalog, const struct fault *fault,
					const uint64_t *failed_ns)
{
	const struct process *process = &catalog->processes.items[fault->remote.process];
	const struct queue_pair *far = queue_pairs_find(catalog, fault->remote.port,
							fault->remote.qp_number, fault->time_ns);
	uint64_t far_failed_ns = far ? failed_ns[far - catalog->queue_pairs.items] : 0;

	if (!fault->remote.process || !far || far->process != fault->remote.process)
		return PEER_UNKNOWN;
	if (far_failed_ns)
		return far_failed_ns < fault->time_ns ? PEER_FAILED : PEER_ALIVE;
	if ((far->destroyed && far->end_ns <= fault->time_ns) ||
	    (process->end_ns && process->end_ns <= fault->time_ns))
		return PEER_GONE;
	/* The library cannot tell when its process was killed. */
	if (!far->destroyed && process->fate == FATE_KILLED)
		return far->end_ns <= fault->time_ns ? PEER_GONE : PEER_UNKNOWN;
	return far->end_ns > fault->time_ns ? PEER_ALIVE : PEER_UNRECORDED;
}

static int faults_note_peers(struct faults *faults)
{
	const struct catalog *catalog = faults->catalog;
	uint64_t *failed_ns;

	if (!faults->list.count)
		return 0;
	failed_ns = calloc(catalog->queue_pairs.count + 1, sizeof(*failed_ns));
	if (!failed_ns)
		return -ENOMEM;
	vector_for_each(fault, &faults->list)
		if (fault->queue_pair)
			failed_ns[fault->queue_pair - catalog->queue_pairs.items] = fault->time_ns;
	vector_for_each(fault, &faults->list)
		if (fault_is_of_queue_pair(fault))
			fault->peer = fault_peer_state(catalog, fault, failed_ns);
	free(failed_ns);
	return 0;
}

int faults_finish(struct faults *faults)
{
	const struct selection *selection = &faults->catalog->selection;
	size_t kept = 0;

	faults->job_ids = calloc(faults->list.count + 1, sizeof(char *));
	if (!faults->job_ids)
		return -ENOMEM;
	faults_join(faults);
	if (faults_note_peers(faults))
		return -ENOMEM;
	vector_for_each(fault, &faults->list) {
		qsort(fault->jobs, fault->job_count, sizeof(char *), job_id_compare);
		if (fault->job_count > 1 && fault_has_job(fault, PORTS_JOB))
			fault->job_count--;
		if (fault->time_ns >= selection->since_ns &&
		    (!selection->until_ns || fault->time_ns <= selection->until_ns))
			faults->list.items[kept++] = *fault;
	}
	faults->list.count = kept;
	vector_sort(&faults->list, fault_compare_times, faults->catalog);
	return 0;
}

void faults_free(struct faults *faults)
{
	vector_free(&faults->list);
	free(faults->job_ids);
	faults->job_ids = NULL;
}

const char *peer_state_word(enum peer_state state)
{
	static const char *const words[] = { NULL, "alive", "gone", "failed", "unrecorded" };

	return words[state];
}

bool fault_exceeded_retries(const struct fault *fault)
{
	return fault->status == STATUS_RETRY_EXCEEDED;
}

bool fault_is_of_program(const struct fault *fault)
{
	return fault->status == STATUS_LOCAL_LENGTH || fault->status == STATUS_LOCAL_OPERATION ||
	       fault->status == STATUS_LOCAL_PROTECTION ||
	       fault->status == STATUS_RECEIVER_NOT_READY ||
	       (fault->status >= STATUS_LOCAL_ACCESS && fault->status <= STATUS_REMOTE_OPERATION);
}

static const char *retry_hint(Vernier__Delivery delivery, enum peer_state peer)
{
	if (peer == PEER_GONE)
		return "The peer's process had ended, or closed its queue pair: no link is to blame.";
	if (delivery == VERNIER__DELIVERY__DELIVERY_NEVER)
		return "Nothing ever got through: check addressing (GID index, routes, MTU) and "
		       "that the peer is alive, before suspecting a cable.";
	if (delivery == VERNIER__DELIVERY__DELIVERY_SOME && peer == PEER_FAILED)
		return "The peer answered and then fell silent, as its own queue pair failed: see "
		       "that fault.";
	if (delivery == VERNIER__DELIVERY__DELIVERY_SOME && peer == PEER_ALIVE)
		return "The peer answered and then fell silent, though it lived on: a link on the "
		       "path failed. \"vernierctl diagnose\" looks for it.";
	if (delivery == VERNIER__DELIVERY__DELIVERY_SOME)
		return "The peer answered and then fell silent: its process or host died, or a "
		       "link on the path failed.";
	return "The peer did not answer: check that it is alive, then addressing, then the path.";
}

static const char *queue_pair_hint(const struct fault *fault)
{
	switch (fault->status) {
	case STATUS_RETRY_EXCEEDED:
		return retry_hint(fault->delivery, fault->peer);
	case STATUS_RECEIVER_NOT_READY:
		return "The peer had no receive posted: look at the program, not at the fabric.";
	case STATUS_LOCAL_LENGTH:
	case STATUS_LOCAL_OPERATION:
	case STATUS_LOCAL_PROTECTION:
	case STATUS_LOCAL_ACCESS:
		return "The adapter refused a request at this end: check the program's buffers, "
		       "their sizes and their registration.";
	case STATUS_REMOTE_INVALID:
	case STATUS_REMOTE_ACCESS:
	case STATUS_REMOTE_OPERATION:
		return "The path works and the peer refused the request: check its buffers, keys "
		       "and access rights.";
	case 0:
	case STATUS_FLUSHED:
		return fault->event_known ?
			       "The adapter raised this event: see the kernel's log on this host, "
			       "and the far end's faults." :
			       "It was found failed, and no source saw the first error: see the "
			       "job's output and the far end's faults.";
	default:
		return "See the kernel's log on this host, and the vendor's code.";
	}
}

const char *fault_hint(const struct fault *fault)
{
	if (fault_is_of_queue_pair(fault))
		return queue_pair_hint(fault);
	if (fault->kind == VERNIER__FAULT_KIND__FAULT_KIND_PORT_DOWN)
		return "The port lost its link: check the cable and the switch port at its far end.";
	if (fault->kind == VERNIER__FAULT_KIND__FAULT_KIND_DEVICE)
		return "The adapter failed or was removed while in use: see the kernel's log.";
	return NULL;
}
