// SPDX-License-Identifier: MIT
/* Ports that the lab lacks, behind a libibverbs that only notes what it is asked. */
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <kselftest_harness.h>

#include "daemon/probe_verbs.h"

#undef ibv_query_port
#undef ibv_reg_mr

static uint16_t partitions[] = { 0xffff, 0x0001, 0x8002, 0x8001 };
static uint8_t link_layer = IBV_LINK_LAYER_INFINIBAND;
static int partition_index, handles_made;
static uint64_t time_ns;
static uint8_t port_flags;
static struct ibv_ah_attr asked;
static int unreleased;

static int notify(struct ibv_cq *completions, int solicited)
{
	return 0;
}

static int post(struct ibv_qp *queue_pair, struct ibv_recv_wr *request,
		struct ibv_recv_wr **refused)
{
	return 0;
}

static struct ibv_context adapter = { .ops = { .req_notify_cq = notify, .post_recv = post } };

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
#define MAKES(type, name, ...) \
	struct type *name(__VA_ARGS__) \
	{ static struct type made = { .context = &adapter }; unreleased++; return &made; }
#define RELEASES(type, name) int name(struct type *made) { unreleased--; return 0; }

MAKES(ibv_pd, ibv_alloc_pd, struct ibv_context *context)
MAKES(ibv_mr, ibv_reg_mr, struct ibv_pd *pd, void *start, size_t size, int access)
MAKES(ibv_mr, ibv_reg_mr_iova2, struct ibv_pd *pd, void *start, size_t size, uint64_t iova,
      unsigned int access)
MAKES(ibv_comp_channel, ibv_create_comp_channel, struct ibv_context *context)
MAKES(ibv_cq, ibv_create_cq, struct ibv_context *context, int size, void *own,
      struct ibv_comp_channel *channel, int vector)
MAKES(ibv_qp, ibv_create_qp, struct ibv_pd *pd, struct ibv_qp_init_attr *shape)
RELEASES(ibv_pd, ibv_dealloc_pd)
RELEASES(ibv_mr, ibv_dereg_mr)
RELEASES(ibv_comp_channel, ibv_destroy_comp_channel)
RELEASES(ibv_cq, ibv_destroy_cq)
RELEASES(ibv_qp, ibv_destroy_qp)
RELEASES(ibv_ah, ibv_destroy_ah)
RELEASES(ibv_context, ibv_close_device)
/* clang-format on */

struct ibv_device **ibv_get_device_list(int *count)
{
	static struct ibv_device device, *devices[] = { &device, NULL };

	return devices;
}

void ibv_free_device_list(struct ibv_device **devices)
{
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return "mlx5_0";
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	unreleased++;
	return &adapter;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *facts)
{
	*(struct ibv_port_attr *)facts =
		(struct ibv_port_attr){ .link_layer = link_layer,
					.pkey_tbl_len = ARRAY_SIZE(partitions),
					.lid = 5,
					.gid_tbl_len = 1,
					.flags = port_flags };
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *key)
{
	*key = htobe16(partitions[index]);
	return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	*entry = (struct ibv_gid_entry){ .gid.raw = { 0xfe, 0x80 }, .gid_type = IBV_GID_TYPE_IB };
	return 0;
}

int ibv_modify_qp(struct ibv_qp *queue_pair, struct ibv_qp_attr *change, int mask)
{
	if (mask & IBV_QP_PKEY_INDEX)
		partition_index = change->pkey_index;
	return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *path)
{
	static struct ibv_ah made;

	asked = *path;
	handles_made++;
	unreleased++;
	return &made;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static struct probe_transport *port_open(uint16_t partition, struct error *problem)
{
	const struct probe_ports ports = { .items = { { "mlx5_0", 1 } }, .count = 1 };

	/* The channel's descriptor is 0. */
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	return probe_verbs_open(&ports,
				(struct probe_class){ .service_level = 3, .partition = partition },
				problem);
}

TEST(a_routing_header_is_sent_just_where_the_port_needs_one)
{
	for (int needed = 0; needed < 2; needed++) {
		struct probe_transport *transport;
		struct error problem;

		port_flags = needed ? IBV_QPF_GRH_REQUIRED : 0;
		transport = port_open(0, &problem);
		ASSERT_EQ(1, transport->lane_count);
		EXPECT_EQ(5, transport->lanes[0].address.lid);
		ASSERT_TRUE(transport->resolve(transport, 0, &(struct probe_address){ .lid = 9 }));
		EXPECT_TRUE(asked.dlid == 9 && asked.sl == 3);
		EXPECT_EQ(needed, asked.is_global);
		probe_verbs_close(transport);
		EXPECT_EQ(0, unreleased);
	}
}

TEST(a_limited_member_does_not_probe_and_says_why)
{
	struct probe_transport *transport;
	struct error problem;

	partitions[0] = 0x7fff;
	transport = port_open(0, &problem);
	EXPECT_EQ(0, transport->lane_count);
	EXPECT_STREQ("mlx5_0/1 is no full member of its first partition; set \"partition\"",
		     problem.text);
	probe_verbs_close(transport);
	EXPECT_EQ(0, unreleased);
}

TEST(a_partition_is_found_by_its_key_with_or_without_the_bit_of_membership)
{
	static const uint16_t cases[][2] = { { 0x8001, 3 }, { 0x0001, 3 }, { 0x8002, 2 } };
	struct probe_transport *transport;
	struct error problem;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		transport = port_open(cases[i][0], &problem);
		EXPECT_EQ(1, transport->lane_count);
		EXPECT_EQ(cases[i][1], partition_index);
		probe_verbs_close(transport);
	}
	transport = port_open(0x8003, &problem);
	EXPECT_STREQ("mlx5_0/1 is no full member of partition 0x8003", problem.text);
	probe_verbs_close(transport);
}

static uint64_t time_told(struct probe_transport *transport)
{
	return time_ns;
}

TEST(on_ethernet_a_peer_that_comes_back_is_looked_up_again_but_not_at_any_rate)
{
	/* The second, the peer's instance, and the handles made by then. */
	static const int steps[][3] = { { 1, 1, 1 },  { 60, 1, 1 }, { 61, 2, 2 },
					{ 62, 3, 2 }, { 67, 3, 3 }, { 99, 3, 3 } };
	struct probe_transport *transport;
	struct error problem;

	link_layer = IBV_LINK_LAYER_ETHERNET;
	transport = port_open(0, &problem);
	transport->now_ns = time_told;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		time_ns = steps[i][0] * NS_PER_SECOND;
		EXPECT_TRUE(transport->resolve(transport, 0,
					       &(struct probe_address){ .instance = steps[i][1] }));
		EXPECT_EQ(steps[i][2], handles_made);
	}
	probe_verbs_close(transport);
	EXPECT_EQ(0, unreleased);
}

TEST_HARNESS_MAIN
