// SPDX-License-Identifier: MIT
#include "daemon/probe_verbs.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/random.h>

#define QUEUE_KEY 0x56524e31
#define RECEIVES 128 /* of a lane */
#define SENDS 64
#define SIGNAL_EVERY 16
#define ROUTING_HEADER_SIZE 40
#define SLOT_SIZE (ROUTING_HEADER_SIZE + PROBE_PACKET_SIZE)
#define SEND_ID UINT64_MAX
#define HOP_LIMIT 64
#define FULL_MEMBER 0x8000 /* of a partition key */
#define MAX_HANDLES (4 * PROBE_MAX_PATHS)
#define HANDLE_RETRY_NS (5 * NS_PER_SECOND)

struct verbs_port {
	struct ibv_context *context;
	struct ibv_pd *domain;
	struct ibv_comp_channel *channel;
	struct ibv_cq *completions;
	struct ibv_mr *region;
	uint8_t *slots; /* to receive into, by lane; then to send from */
	uint8_t number;
	uint8_t gid_index;
	uint16_t partition_index;
	bool ethernet;
	bool global; /* its datagrams need a routing header */
	bool failed;
	size_t first_lane;
	size_t lane_count;
	struct ibv_qp *queue_pairs[PROBE_MAX_LANES];
	uint64_t posted[PROBE_MAX_LANES];
};

struct handle {
	struct {
		uint8_t gid[GID_SIZE];
		uint32_t lid;
		uint32_t lane;
	} key;
	struct ibv_ah *address; /* NULL where it could not be made */
	struct ibv_ah *retired; /* the one before, which a send may still use */
	uint64_t instance; /* of the daemon that it was made for */
	uint64_t made_ns;
};

struct probe_verbs {
	struct probe_transport transport;
	struct probe_class class;
	uint64_t instance;
	struct verbs_port ports[PROBE_MAX_PORTS];
	size_t port_count;
	struct probe_lane lanes[PROBE_MAX_PORTS * PROBE_MAX_LANES];
	struct verbs_port *lane_ports[PROBE_MAX_PORTS * PROBE_MAX_LANES];
	struct map handles;
};

static struct probe_verbs *verbs_of(struct probe_transport *transport)
{
	return container_of(transport, struct probe_verbs, transport);
}

static uint64_t verbs_now(struct probe_transport *transport)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static uint32_t lane_flow_label(const struct probe_verbs *verbs, size_t lane)
{
	return (uint32_t)(map_mix(verbs->instance, lane) % 0xfffff) + 1;
}

/*
 * The driver chooses a datagram's UDP source port: rxe hashes the queue pair's number
 * (rxe_qp_init_req), and mlx5 folds the flow label. The others' lanes are not traced.
 */
static uint16_t lane_udp_source_port(const struct probe_port *port, uint32_t qp_number,
				     uint32_t flow_label)
{
	if (port->soft_roce)
		return (uint16_t)(0xc000 | qp_number * 0x61c88647U >> 18);
	return strncmp(port->device, "mlx5", 4) ? 0 : ibv_flow_label_to_udp_sport(flow_label);
}

static struct handle *handle_get(struct probe_verbs *verbs, size_t lane,
				 const struct probe_address *to)
{
	struct handle wanted = { .key = { .lid = to->lid, .lane = (uint32_t)lane } };

	memcpy(wanted.key.gid, to->gid, GID_SIZE);
	if (verbs->handles.count < MAX_HANDLES)
		return map_insert(&verbs->handles, &wanted.key, NULL);
	/* A handle may be in use until its send completes, so only closing frees them. */
	verbs->lane_ports[lane]->failed = true;
	return NULL;
}

/* A handle holds the next hop's MAC address, and a peer may have come back with a new adapter. */
static void handle_retire(struct handle *handle)
{
	if (!handle->address)
		return;
	if (handle->retired)
		ibv_destroy_ah(handle->retired);
	handle->retired = handle->address;
}

static bool verbs_resolve(struct probe_transport *transport, size_t lane,
			  const struct probe_address *to)
{
	struct probe_verbs *verbs = verbs_of(transport);
	const struct verbs_port *port = verbs->lane_ports[lane];
	struct handle *handle = handle_get(verbs, lane, to);
	struct ibv_ah_attr path = {
		.grh = { .flow_label = lane_flow_label(verbs, lane),
			 .sgid_index = port->gid_index,
			 .hop_limit = HOP_LIMIT,
			 .traffic_class = verbs->class.traffic_class },
		.dlid = (uint16_t)to->lid,
		.sl = verbs->class.service_level,
		.is_global = port->global,
		.port_num = port->number,
	};

	if (!handle || (handle->address && (!port->ethernet || handle->instance == to->instance)))
		return handle;
	/* On Ethernet the kernel waits for the next hop's address, up to a second. */
	if (handle->made_ns && transport->now_ns(transport) < handle->made_ns + HANDLE_RETRY_NS)
		return handle->address;
	handle_retire(handle);
	memcpy(path.grh.dgid.raw, to->gid, GID_SIZE);
	handle->instance = to->instance;
	handle->address = ibv_create_ah(port->domain, &path);
	handle->made_ns = transport->now_ns(transport);
	return handle->address;
}

static struct ibv_sge port_slot(const struct verbs_port *port, size_t slot, uint32_t size)
{
	return (struct ibv_sge){ (uintptr_t)(port->slots + slot * SLOT_SIZE), size,
				 port->region->lkey };
}

static bool verbs_send(struct probe_transport *transport, size_t lane,
		       const struct probe_address *to, const uint8_t packet[PROBE_PACKET_SIZE])
{
	struct probe_verbs *verbs = verbs_of(transport);
	struct verbs_port *port = verbs->lane_ports[lane];
	const struct handle *handle = handle_get(verbs, lane, to);
	size_t index = lane - port->first_lane;
	/* Twice the queue's depth, so a slot is free even where the queue turns out to be full. */
	size_t slot = port->lane_count * RECEIVES + index * 2 * SENDS +
		      port->posted[index] % (2 * (size_t)SENDS);
	struct ibv_sge piece = port_slot(port, slot, PROBE_PACKET_SIZE);
	struct ibv_send_wr *refused, request = {
		.wr_id = SEND_ID,
		.sg_list = &piece,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = port->posted[index] % SIGNAL_EVERY ? 0 : IBV_SEND_SIGNALED,
		.wr.ud = { handle ? handle->address : NULL, to->qp_number, QUEUE_KEY },
	};

	memcpy(port->slots + slot * SLOT_SIZE, packet, PROBE_PACKET_SIZE);
	if (!request.wr.ud.ah || ibv_post_send(port->queue_pairs[index], &request, &refused))
		return false;
	port->posted[index]++;
	return true;
}

static int port_post_receive(struct verbs_port *port, size_t slot)
{
	struct ibv_sge piece = port_slot(port, slot, SLOT_SIZE);
	struct ibv_recv_wr *refused, request = { .wr_id = slot, .sg_list = &piece, .num_sge = 1 };

	return -ibv_post_recv(port->queue_pairs[slot / RECEIVES], &request, &refused);
}

static int port_open_lane(struct verbs_port *port, size_t index)
{
	struct ibv_qp_init_attr shape = {
		.send_cq = port->completions,
		.recv_cq = port->completions,
		.cap = { SENDS, RECEIVES, 1, 1, 0 },
		.qp_type = IBV_QPT_UD,
	};
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT,
				    .qkey = QUEUE_KEY,
				    .pkey_index = port->partition_index,
				    .port_num = port->number };
	struct ibv_qp_attr receive = { .qp_state = IBV_QPS_RTR },
			   send = { .qp_state = IBV_QPS_RTS };
	struct ibv_qp *queue_pair = ibv_create_qp(port->domain, &shape);
	int status;

	if (!queue_pair)
		return -errno;
	port->queue_pairs[index] = queue_pair;
	status = -ibv_modify_qp(queue_pair, &init,
				IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	for (size_t i = 0; i < RECEIVES && !status; i++)
		status = port_post_receive(port, index * RECEIVES + i);
	status = status ?: -ibv_modify_qp(queue_pair, &receive, IBV_QP_STATE);
	return status ?: -ibv_modify_qp(queue_pair, &send, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

/* On Ethernet, RoCE v2 with an IPv4 address, else with a global IPv6 one. 0 is of no use. */
static int gid_merit(const struct ibv_gid_entry *entry)
{
	struct in6_addr address;

	memcpy(&address, entry->gid.raw, GID_SIZE);
	if (entry->gid_type == IBV_GID_TYPE_IB)
		return 3;
	if (entry->gid_type != IBV_GID_TYPE_ROCE_V2 || IN6_IS_ADDR_LINKLOCAL(&address))
		return 0;
	return IN6_IS_ADDR_V4MAPPED(&address) ? 2 : 1;
}

/* Two limited members drop each other's packets, which would pass for dead links. */
static int port_find_partition(struct verbs_port *port, uint16_t wanted, uint16_t table_length)
{
	const uint16_t count = wanted ? table_length : 1;
	__be16 key;

	for (uint16_t i = 0; i < count; i++) {
		if (ibv_query_pkey(port->context, port->number, i, &key) ||
		    !(ntohs(key) & FULL_MEMBER) || (wanted && ntohs(key) != (wanted | FULL_MEMBER)))
			continue;
		port->partition_index = i;
		return 0;
	}
	return -ENOKEY;
}

static int port_find_address(struct verbs_port *port, uint16_t partition,
			     struct probe_address *address)
{
	struct ibv_port_attr facts;
	struct ibv_gid_entry entry;
	int status = -ibv_query_port(port->context, port->number, &facts), best = 0;

	if (status)
		return status;
	port->ethernet = facts.link_layer == IBV_LINK_LAYER_ETHERNET;
	port->global = port->ethernet || (facts.flags & IBV_QPF_GRH_REQUIRED);
	if (!port->ethernet && port_find_partition(port, partition, facts.pkey_tbl_len))
		return -ENOKEY;
	address->lid = facts.lid;
	for (int i = 0; i < facts.gid_tbl_len && i <= UINT8_MAX && best < 2; i++) {
		if (ibv_query_gid_ex(port->context, port->number, (uint32_t)i, &entry, 0) ||
		    gid_merit(&entry) <= best)
			continue;
		best = gid_merit(&entry);
		port->gid_index = (uint8_t)i;
		memcpy(address->gid, entry.gid.raw, GID_SIZE);
	}
	return best ? 0 : -EADDRNOTAVAIL;
}

static int port_open_queues(struct verbs_port *port)
{
	size_t slots = port->lane_count * (RECEIVES + 2 * SENDS);
	int status = 0;

	port->slots = calloc(slots, SLOT_SIZE);
	port->domain = port->slots ? ibv_alloc_pd(port->context) : NULL;
	if (port->domain)
		port->region = ibv_reg_mr(port->domain, port->slots, slots * SLOT_SIZE,
					  IBV_ACCESS_LOCAL_WRITE);
	if (port->region)
		port->channel = ibv_create_comp_channel(port->context);
	if (port->channel && !fcntl(port->channel->fd, F_SETFL, O_NONBLOCK))
		port->completions =
			ibv_create_cq(port->context, (int)slots, NULL, port->channel, 0);
	if (!port->completions)
		return errno ? -errno : -EIO;
	for (size_t i = 0; i < port->lane_count && !status; i++)
		status = port_open_lane(port, i);
	return status ?: -ibv_req_notify_cq(port->completions, 0);
}

static void port_close_queue_pairs(struct verbs_port *port)
{
	for (size_t i = 0; i < PROBE_MAX_LANES; i++) {
		if (port->queue_pairs[i])
			ibv_destroy_qp(port->queue_pairs[i]);
		port->queue_pairs[i] = NULL;
	}
}

static void port_close(struct verbs_port *port)
{
	port_close_queue_pairs(port);
	if (port->completions)
		ibv_destroy_cq(port->completions);
	if (port->channel)
		ibv_destroy_comp_channel(port->channel);
	if (port->region)
		ibv_dereg_mr(port->region);
	if (port->domain)
		ibv_dealloc_pd(port->domain);
	if (port->context)
		ibv_close_device(port->context);
	free(port->slots);
}

static int verbs_add_port(struct probe_verbs *verbs, struct ibv_device **devices,
			  const struct probe_port *wanted)
{
	struct verbs_port *port = &verbs->ports[verbs->port_count];
	struct probe_lane lane = { .port = wanted->number, .address.instance = verbs->instance };
	int status;

	while (devices && *devices && strcmp(ibv_get_device_name(*devices), wanted->device) != 0)
		devices++;
	if (!devices || !*devices)
		return -ENODEV;
	*port = (struct verbs_port){ .context = ibv_open_device(*devices),
				     .number = (uint8_t)wanted->number,
				     .first_lane = verbs->transport.lane_count };
	status = port->context ? port_find_address(port, verbs->class.partition, &lane.address) :
				 -ENODEV;
	/* InfiniBand routes by the destination alone, so more lanes would see nothing more. */
	port->lane_count = port->ethernet ? PROBE_MAX_LANES : 1;
	status = status ?: port_open_queues(port);
	if (status) {
		port_close(port);
		return status;
	}
	memcpy(lane.device, wanted->device, sizeof(lane.device));
	for (; lane.index < port->lane_count; lane.index++) {
		size_t position = verbs->transport.lane_count++;

		lane.address.qp_number = port->queue_pairs[lane.index]->qp_num;
		if (port->ethernet)
			lane.udp_source_port = lane_udp_source_port(
				wanted, lane.address.qp_number, lane_flow_label(verbs, position));
		verbs->lanes[position] = lane;
		verbs->lane_ports[position] = port;
	}
	verbs->port_count++;
	return 0;
}

struct probe_transport *probe_verbs_open(const struct probe_ports *ports, struct probe_class class,
					 struct error *problem)
{
	struct probe_verbs *verbs = calloc(1, sizeof(*verbs));
	struct ibv_device **devices;

	if (!verbs || getrandom(&verbs->instance, sizeof(verbs->instance), 0) < 0) {
		free(verbs);
		error_no_memory(problem);
		return NULL;
	}
	verbs->instance |= 1;
	verbs->transport =
		(struct probe_transport){ verbs->lanes, 0, verbs_now, verbs_resolve, verbs_send };
	verbs->class = class;
	verbs->handles = MAP_OF(struct handle);
	devices = ports->count ? ibv_get_device_list(NULL) : NULL;
	error_set(problem, 0, "%s", ports->count ? "" : "no RDMA port is active");
	for (const struct probe_port *port = ports->items; port < ports->items + ports->count;
	     port++) {
		int status = verbs_add_port(verbs, devices, port);

		if (status == -EADDRNOTAVAIL)
			error_set(problem, status, "%s/%u has no routable RoCE v2 address",
				  port->device, port->number);
		else if (status == -ENOKEY && class.partition)
			error_set(problem, status, "%s/%u is no full member of partition %#06x",
				  port->device, port->number, class.partition);
		else if (status == -ENOKEY)
			error_set(
				problem, status,
				"%s/%u is no full member of its first partition; set \"partition\"",
				port->device, port->number);
		else if (status)
			error_system(problem, status, "cannot open %s/%u with libibverbs",
				     port->device, port->number);
	}
	if (devices)
		ibv_free_device_list(devices);
	return &verbs->transport;
}

void probe_verbs_close(struct probe_transport *transport)
{
	struct probe_verbs *verbs = verbs_of(transport);

	for (size_t i = 0; i < verbs->port_count; i++)
		port_close_queue_pairs(&verbs->ports[i]);
	map_for_each(struct handle, handle, &verbs->handles) {
		handle_retire(handle);
		if (handle->retired)
			ibv_destroy_ah(handle->retired);
	}
	map_free(&verbs->handles);
	for (size_t i = 0; i < verbs->port_count; i++)
		port_close(&verbs->ports[i]);
	free(verbs);
}

size_t probe_verbs_descriptors(struct probe_transport *transport, struct pollfd *fds)
{
	const struct probe_verbs *verbs = verbs_of(transport);

	for (size_t i = 0; i < verbs->port_count; i++)
		fds[i] = (struct pollfd){ .fd = verbs->ports[i].channel->fd, .events = POLLIN };
	return verbs->port_count;
}

/* One batch, as long as the queue: a flood cannot keep the thread here. */
static void port_drain(struct verbs_port *port, struct prober *prober, uint64_t arrived_ns)
{
	struct ibv_wc done[PROBE_MAX_LANES * (RECEIVES + SENDS)];
	struct ibv_cq *completions;
	void *context;
	int count;

	if (!ibv_get_cq_event(port->channel, &completions, &context))
		ibv_ack_cq_events(completions, 1);
	port->failed |= ibv_req_notify_cq(port->completions, 0) != 0;
	count = ibv_poll_cq(port->completions, ARRAY_SIZE(done), done);
	port->failed |= count < 0;
	/* A lane whose receives were all taken may have dropped a probe. */
	prober->counts.lapses += count >= RECEIVES;
	for (const struct ibv_wc *item = done; item < done + (count > 0 ? count : 0); item++) {
		port->failed |= item->status != IBV_WC_SUCCESS;
		if (item->status != IBV_WC_SUCCESS || item->wr_id == SEND_ID)
			continue;
		prober_receive(prober, port->first_lane + item->wr_id / RECEIVES,
			       port->slots + item->wr_id * SLOT_SIZE + ROUTING_HEADER_SIZE,
			       item->byte_len - ROUTING_HEADER_SIZE, arrived_ns);
		port->failed |= port_post_receive(port, item->wr_id) != 0;
	}
}

bool probe_verbs_drain(struct probe_transport *transport, const struct pollfd *fds,
		       struct prober *prober, uint64_t arrived_ns)
{
	struct probe_verbs *verbs = verbs_of(transport);
	bool works = true;

	for (size_t i = 0; i < verbs->port_count; i++) {
		if (fds[i].revents & POLLIN)
			port_drain(&verbs->ports[i], prober, arrived_ns);
		works &= !verbs->ports[i].failed && !(fds[i].revents & ~POLLIN);
	}
	return works;
}
