// SPDX-License-Identifier: MIT
#include "daemon/attach_qps.h"

#include <arpa/inet.h>
#include <stdio.h>

static const char *device_name(const struct attach_traffic *traffic, const struct attach_qp *qp)
{
	return traffic->output->devices.items[(qp->key >> 32) - 1].text;
}

static struct vernier_event event_make(const struct attach_traffic *traffic,
				       const struct attach_qp *qp, enum vernier_event_type type,
				       uint64_t time_ns)
{
	struct vernier_event event = traffic->owner;

	event.type = type;
	event.time_ns = time_ns;
	event.qp_id = qp->id;
	event.port = qp->port;
	event.qp_number = (uint32_t)qp->key;
	event.qp_type = qp->type;
	memcpy(event.device, device_name(traffic, qp), sizeof(event.device));
	if (type == VERNIER_EVENT_QP_NEW && qp->existing)
		event.flags |= VERNIER_EVENT_EXISTING;
	if ((type == VERNIER_EVENT_QP_NEW || type == VERNIER_EVENT_QP_CHANGE) && !qp->unprobed)
		event.flags |= VERNIER_EVENT_COUNTING;
	return event;
}

static void event_send(struct attach_traffic *traffic, const struct vernier_event *event)
{
	struct attach_output *output = traffic->output;

	attach_output_flush(output);
	output->events_made++;
	output->sink.event(output->sink.context, event);
}

static void qp_report(struct attach_traffic *traffic, struct attach_qp *qp,
		      enum vernier_event_type type, uint64_t time_ns)
{
	struct vernier_event event = event_make(traffic, qp, type, time_ns);

	if (type == VERNIER_EVENT_QP_NEW)
		qp->announced = true;
	if (qp->announced)
		event_send(traffic, &event);
}

/* Add @qp to the users of its completion queues, or with @change -1 take it off. */
static void cqs_count(struct attach_traffic *traffic, struct attach_qp *qp, int change)
{
	for (int side = 0; side < SIDE_LIMIT; side++) {
		bool added;
		struct attach_cq *cq =
			qp->cqs[side] ? map_insert(&traffic->cqs, &qp->cqs[side], &added) : NULL;

		if (!cq) {
			qp->cqs[side] = 0;
			continue;
		}
		cq->users[side] += change;
		cq->keys[side] ^= qp->key;
		if (!cq->users[SIDE_SEND] && !cq->users[SIDE_RECV])
			map_remove(&traffic->cqs, cq);
	}
}

static struct attach_qp *qp_find(const struct attach_traffic *traffic,
				 const struct attach_record *record)
{
	uint64_t key = attach_qp_key(record);

	return map_find(&traffic->qps, &key);
}

bool attach_traffic_knows(const struct attach_traffic *traffic, const struct attach_record *record)
{
	return qp_find(traffic, record);
}

static struct attach_qp *qp_add(struct attach_traffic *traffic, const struct attach_record *record,
				bool existing)
{
	uint64_t key = attach_qp_key(record);
	struct attach_qp *qp;
	bool added;

	if (!traffic->owner.pid || !record->device ||
	    record->device > traffic->output->devices.count || traffic->qps.count >= ATTACH_MAX_QPS)
		return NULL;
	qp = map_insert(&traffic->qps, &key, &added);
	if (qp) {
		qp->id = ++traffic->output->last_qp_id;
		qp->type = record->qp_type;
		qp->existing = existing;
	}
	return qp;
}

/*
 * Probes that landed after the queue pair was ready may have missed its first messages.
 * So may those of one that reaches its @end before the worker has looked at it.
 */
static void lateness_check(struct attach_traffic *traffic, struct attach_qp *qp, bool end)
{
	bool late = qp->probed_ns ? qp->probed_ns > qp->ready_ns : end;

	if (qp->existing || qp->unprobed || !qp->ready_ns || !late)
		return;
	qp->existing = true;
	qp_report(traffic, qp, VERNIER_EVENT_QP_NEW, qp->ready_ns);
}

static void qp_destroy(struct attach_traffic *traffic, struct attach_qp *qp, uint64_t time_ns)
{
	lateness_check(traffic, qp, true);
	qp_report(traffic, qp, VERNIER_EVENT_QP_DESTROY, time_ns);
	cqs_count(traffic, qp, -1);
	map_remove(&traffic->qps, qp);
}

struct attach_qp *attach_qp_use(struct attach_traffic *traffic, const struct attach_record *record)
{
	struct attach_qp *qp = qp_find(traffic, record) ?: qp_add(traffic, record, true);

	if (qp && !qp->announced)
		qp_report(traffic, qp, VERNIER_EVENT_QP_NEW, record->time_ns);
	return qp;
}

/* The queue pair of @notice. Another at a new address has taken the number of one that is gone. */
static struct attach_qp *qp_describe(struct attach_traffic *traffic,
				     const struct attach_notice *notice, bool existing,
				     uint64_t time_ns)
{
	struct attach_qp *qp = qp_find(traffic, &notice->record);

	if (qp && qp->address && qp->address != notice->address) {
		qp_destroy(traffic, qp, time_ns);
		qp = NULL;
	}
	qp = qp ?: qp_add(traffic, &notice->record, existing);
	if (!qp)
		return NULL;
	if (!qp->address) {
		qp->address = notice->address;
		qp->type = notice->record.qp_type;
		qp->cqs[SIDE_SEND] = notice->qp.send_cq;
		qp->cqs[SIDE_RECV] = notice->qp.recv_cq;
		cqs_count(traffic, qp, 1);
	}
	if (notice->mask & VERBS_MASK_PORT)
		qp->port = notice->attributes.port;
	return qp;
}

/* Leaves @gid zero where the table has no such entry. */
static void local_gid_read(const char *device, const struct verbs_ah_attr *path, uint8_t *gid)
{
	char name[160], text[INET6_ADDRSTRLEN];
	FILE *file;

	snprintf(name, sizeof(name), "/sys/class/infiniband/%s/ports/%u/gids/%u", device,
		 path->port, path->is_global ? path->source_gid_index : 0);
	file = fopen(name, "re");
	if (!file)
		return;
	if (fscanf(file, "%45s", text) == 1)
		inet_pton(AF_INET6, text, gid);
	fclose(file);
}

static void change_report(struct attach_traffic *traffic, const struct attach_qp *qp,
			  const struct attach_notice *notice)
{
	const struct verbs_ah_attr *path = &notice->attributes.path;
	struct vernier_event event =
		event_make(traffic, qp, VERNIER_EVENT_QP_CHANGE, notice->record.time_ns);

	if (notice->mask & VERBS_MASK_STATE) {
		event.flags |= VERNIER_EVENT_HAS_STATE;
		event.qp_state = notice->attributes.state;
	}
	if (notice->mask & VERBS_MASK_DEST_QP) {
		event.flags |= VERNIER_EVENT_HAS_REMOTE_QP;
		event.remote_qp_number = notice->attributes.remote_qp_number;
	}
	if (notice->mask & VERBS_MASK_AV) {
		event.flags |= VERNIER_EVENT_HAS_PATH;
		event.remote_lid = path->lid;
		event.service_level = path->service_level;
		local_gid_read(event.device, path, event.local_gid);
	}
	if (notice->mask & VERBS_MASK_AV && path->is_global) {
		event.traffic_class = path->traffic_class;
		event.flow_label = path->flow_label;
		memcpy(event.remote_gid, path->gid, sizeof(event.remote_gid));
	}
	event_send(traffic, &event);
}

static uint64_t functions_hash(const struct attach_functions *functions)
{
	uint64_t words[sizeof(*functions) / sizeof(uint64_t)];
	uint64_t hash = 1;

	memcpy(words, functions, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = map_mix(hash, words[i]);
	return hash;
}

/* A provider may swap functions when the state changes, so each change is looked at. */
static bool qp_modify(struct attach_traffic *traffic, const struct attach_notice *notice)
{
	uint32_t state = notice->mask & VERBS_MASK_STATE ? notice->attributes.state : UINT32_MAX;
	uint64_t time_ns = notice->record.time_ns;
	uint64_t hash = functions_hash(&notice->functions);
	struct attach_qp *qp = qp_describe(traffic, notice, state != VERBS_STATE_INIT, time_ns);

	if (!qp)
		return false;
	if (!qp->announced)
		qp_report(traffic, qp, VERNIER_EVENT_QP_NEW, time_ns);
	change_report(traffic, qp, notice);
	if (state == VERBS_STATE_INIT)
		qp->posted = qp->first_signaled = qp->delivered = false;
	if (state == VERBS_STATE_RTR && !qp->ready_ns)
		qp->ready_ns = time_ns;
	lateness_check(traffic, qp, false);
	if (hash == qp->functions_hash)
		return false;
	qp->functions_hash = hash;
	return true;
}

bool attach_traffic_notice(struct attach_traffic *traffic, const struct attach_notice *notice)
{
	struct attach_qp *qp = qp_find(traffic, &notice->record);

	traffic->owner = notice->owner;
	if (notice->record.kind == RECORD_QP_MODIFIED)
		return qp_modify(traffic, notice);
	if (notice->record.kind == RECORD_QP_DESTROYED && qp &&
	    (!qp->address || qp->address == notice->address))
		qp_destroy(traffic, qp, notice->record.time_ns);
	return notice->record.kind == RECORD_CONTEXT;
}

/* A listed queue pair is announced once it is probed, so that a failure claims nothing. */
void attach_traffic_finding(struct attach_traffic *traffic, const struct attach_finding *finding)
{
	const struct attach_notice *notice = &finding->notice;
	struct attach_qp *qp = qp_find(traffic, &notice->record);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (finding->kind == FINDING_LISTED) {
		if (notice->owner.pid)
			traffic->owner = notice->owner;
		if (notice->record.kind == RECORD_QP_LISTED)
			qp_describe(traffic, notice, true, now_ns);
		return;
	}
	if (!qp || qp->address != notice->address)
		return;
	if (finding->kind == FINDING_UNPROBED && !qp->unprobed) {
		qp->unprobed = true;
		qp_report(traffic, qp, VERNIER_EVENT_QP_CHANGE, now_ns);
	}
	if (!qp->announced)
		qp_report(traffic, qp, VERNIER_EVENT_QP_NEW, now_ns);
	qp->probed_ns = max_u64(qp->probed_ns, finding->since_ns);
	lateness_check(traffic, qp, false);
}

/*
 * Only a reliable connection's completions show that something got through. That nothing
 * did is certain if the very first request would have had one, and none was missed.
 */
void attach_qp_fail(struct attach_traffic *traffic, const struct attach_qp *qp,
		    const struct attach_record *completion)
{
	struct vernier_event event =
		event_make(traffic, qp, VERNIER_EVENT_QP_ERROR, completion->time_ns);

	event.flags |= VERNIER_EVENT_HAS_STATUS;
	event.status = completion->status;
	event.vendor_code = completion->vendor_code;
	if (qp->type == VERBS_QP_RC && qp->delivered)
		event.flags |= VERNIER_EVENT_DELIVERED;
	else if (qp->type == VERBS_QP_RC && !qp->existing && qp->first_signaled &&
		 !(completion->flags & RECORD_EXTENDED))
		event.flags |= VERNIER_EVENT_NEVER_DELIVERED;
	event_send(traffic, &event);
}

void attach_qps_init(struct attach_traffic *traffic)
{
	traffic->qps = MAP_OF(struct attach_qp);
	traffic->cqs = MAP_OF(struct attach_cq);
}

void attach_qps_close(struct attach_traffic *traffic, bool process_ended)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	map_for_each(struct attach_qp, qp, &traffic->qps) {
		lateness_check(traffic, qp, true);
		qp->unprobed = true;
		qp_report(traffic, qp,
			  process_ended ? VERNIER_EVENT_QP_DESTROY : VERNIER_EVENT_QP_CHANGE,
			  now_ns);
	}
	map_free(&traffic->qps);
	map_free(&traffic->cqs);
}
