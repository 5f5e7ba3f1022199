// SPDX-License-Identifier: MIT
/* The listing, against a model of the kernel that stands in for libnl's three socket calls. */
#include <arpa/inet.h>
#include <netlink/msg.h>

#include "daemon/adapters_netlink.h"
#include "unit/support/fake_node_fixture.h"
#include "unit/support/random.h"

#define DEVICE_INDEX 7
#define ENTRIES_PER_MESSAGE 60
#define NUMBERS 1000
#define ALL_PARTS (SAMPLE_PORTS | SAMPLE_QUEUE_PAIRS)
#define ATTR(name) RDMA_NLDEV_ATTR_##name

struct model_queue_pair {
	bool live;
	uint8_t type;
	uint32_t pid;
	uint32_t remote;
	const char *module;
};

static struct {
	struct model_queue_pair queue_pairs[NUMBERS];
	int connect_error;
	int dump_error; /* ends a dump of queue pairs after its first message */
	bool interrupt;
	unsigned int destructions; /* one between each two messages, while they last */
	uint64_t seed;
	unsigned int connections;

	unsigned int command;
	unsigned int sent; /* entries of the dump in progress */
} kernel;

int nl_connect(struct nl_sock *socket, int protocol)
{
	kernel.connections++;
	errno = kernel.connect_error;
	return errno ? -NLE_FAILURE : 0;
}

int nl_send_auto(struct nl_sock *socket, struct nl_msg *message)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct nlattr *index = nlmsg_find_attr(header, 0, ATTR(DEV_INDEX));

	kernel.command = RDMA_NL_GET_OP(header->nlmsg_type);
	kernel.sent = 0;
	if (kernel.command != RDMA_NLDEV_CMD_GET && (!index || nla_get_u32(index) != DEVICE_INDEX))
		abort();
	return (int)header->nlmsg_len;
}

static void put_queue_pair(struct nl_msg *message, uint32_t number)
{
	const struct model_queue_pair *model = &kernel.queue_pairs[number];
	struct nlattr *entry = nla_nest_start(message, ATTR(RES_QP_ENTRY));

	nla_put_u32(message, ATTR(PORT_INDEX), 1);
	nla_put_u32(message, ATTR(RES_LQPN), number);
	nla_put_u32(message, ATTR(RES_RQPN), model->remote);
	nla_put_u8(message, ATTR(RES_TYPE), model->type);
	nla_put_u8(message, ATTR(RES_STATE), 3);
	if (model->module)
		nla_put_string(message, ATTR(RES_KERN_NAME), model->module);
	else
		nla_put_u32(message, ATTR(RES_PDN), 0);
	if (model->pid)
		nla_put_u32(message, ATTR(RES_PID), model->pid);
	nla_nest_end(message, entry);
}

/* Like the kernel, it resumes by counting entries from the start. */
static bool put_queue_pairs(struct nl_msg *message)
{
	struct nlattr *table = nla_nest_start(message, ATTR(RES_QP));
	unsigned int position = 0, first = kernel.sent;

	if (first && kernel.destructions) {
		kernel.destructions--;
		kernel.queue_pairs[random_below(&kernel.seed, NUMBERS)].live = false;
	}
	for (uint32_t number = 0; number < NUMBERS && kernel.sent < first + ENTRIES_PER_MESSAGE;
	     number++) {
		if (kernel.queue_pairs[number].live && position++ >= first) {
			put_queue_pair(message, number);
			kernel.sent++;
		}
	}
	nla_nest_end(message, table);
	return kernel.sent > first && !(first && kernel.dump_error);
}

static void put_connection(struct nl_msg *message)
{
	struct nlattr *table = nla_nest_start(message, ATTR(RES_CM_ID));
	struct nlattr *entry = nla_nest_start(message, ATTR(RES_CM_ID_ENTRY));
	struct sockaddr_in local = { AF_INET, 0, { htonl(0x0a000001) } };
	struct sockaddr_in6 remote = { AF_INET6, .sin6_addr.s6_addr = { 0xfd, [15] = 2 } };

	nla_put_u32(message, ATTR(RES_LQPN), 20);
	if (kernel.queue_pairs[20].module)
		nla_put_string(message, ATTR(RES_KERN_NAME), "rpcrdma");
	nla_put(message, ATTR(RES_SRC_ADDR), sizeof(local), &local);
	nla_put(message, ATTR(RES_DST_ADDR), sizeof(remote), &remote);
	nla_nest_end(message, entry);
	nla_nest_end(message, table);
}

static void put_bound_counters(struct nl_msg *message)
{
	struct nlattr *table = nla_nest_start(message, ATTR(STAT_COUNTER));
	struct nlattr *set = nla_nest_start(message, ATTR(STAT_COUNTER_ENTRY)), *list, *entry;

	nla_put_u32(message, ATTR(STAT_COUNTER_ID), 4);
	nla_put_u32(message, ATTR(RES_PID), 300);
	list = nla_nest_start(message, ATTR(RES_QP));
	put_queue_pair(message, 20);
	nla_nest_end(message, list);
	list = nla_nest_start(message, ATTR(STAT_HWCOUNTERS));
	entry = nla_nest_start(message, ATTR(STAT_HWCOUNTER_ENTRY));
	nla_put_string(message, ATTR(STAT_HWCOUNTER_ENTRY_NAME), "out_of_sequence");
	nla_put_u64(message, ATTR(STAT_HWCOUNTER_ENTRY_VALUE), UINT64_C(1) << 40);
	nla_nest_end(message, entry);
	nla_nest_end(message, list);
	nla_nest_end(message, set);
	nla_nest_end(message, table);
}

static bool put_answer(struct nl_msg *message)
{
	if (kernel.command == RDMA_NLDEV_CMD_RES_QP_GET)
		return put_queue_pairs(message);
	nla_put_u32(message, ATTR(DEV_INDEX), DEVICE_INDEX);
	nla_put_string(message, ATTR(DEV_NAME), "mlx5_0");
	if (kernel.command == RDMA_NLDEV_CMD_RES_PD_GET)
		nla_put_u32(message, ATTR(RES_PID), 555);
	if (kernel.command == RDMA_NLDEV_CMD_RES_CM_ID_GET)
		put_connection(message);
	if (kernel.command == RDMA_NLDEV_CMD_STAT_GET)
		put_bound_counters(message);
	return !kernel.sent++;
}

int nl_recv(struct nl_sock *socket, struct sockaddr_nl *sender, unsigned char **buffer,
	    struct ucred **credentials)
{
	struct nl_msg *message = nlmsg_alloc_size(8192);
	struct nlmsghdr *header = nlmsg_put(message, 0, 0,
					    RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, kernel.command), 0,
					    kernel.interrupt ? NLM_F_DUMP_INTR : 0);
	int length, status = kernel.command == RDMA_NLDEV_CMD_RES_QP_GET ? -kernel.dump_error : 0;

	if (!put_answer(message)) {
		header->nlmsg_type = NLMSG_DONE;
		header->nlmsg_len = NLMSG_LENGTH(sizeof(status));
		memcpy(nlmsg_data(header), &status, sizeof(status));
	}
	length = (int)header->nlmsg_len;
	*buffer = memcpy(malloc(length), header, length);
	nlmsg_free(message);
	return length;
}

static void add_queue_pairs(const char *link_layer, uint32_t first, uint32_t count)
{
	fake_port_add("mlx5_0", link_layer);
	for (uint32_t number = first; number < first + count; number++)
		kernel.queue_pairs[number] =
			(struct model_queue_pair){ true, 2, 300, 9000 + number };
}

TEST_F(node, queue_pairs_are_listed_with_their_owners)
{
	const struct adapter_sample *sample;
	const struct qp_listing *listed;

	add_queue_pairs("InfiniBand", 20, 1);
	kernel.queue_pairs[1] = (struct model_queue_pair){ true, 1, .module = "ib_core" };
	kernel.queue_pairs[21] = (struct model_queue_pair){ true, 2, .module = "nvme_rdma" };
	kernel.queue_pairs[22] = (struct model_queue_pair){ true, 4 };
	sample = fake_sample(self->adapters, ALL_PARTS);
	listed = sample->queue_pairs.items;
	EXPECT_EQ(ALL_PARTS, sample->parts);
	ASSERT_EQ(3, sample->queue_pairs.count);
	EXPECT_EQ(DEVICE_INDEX, listed[0].device_index);
	EXPECT_STREQ("mlx5_0", listed[0].event.device);
	EXPECT_EQ(300, listed[0].event.pid);
	EXPECT_EQ(IDENTITY_UID_UNKNOWN, listed[0].event.uid);
	EXPECT_EQ(9020, listed[0].event.remote_qp_number);
	EXPECT_EQ(VERNIER_EVENT_EXISTING | VERNIER_EVENT_HAS_OWNER | VERNIER_EVENT_HAS_STATE |
			  VERNIER_EVENT_HAS_REMOTE_QP,
		  listed[0].event.flags);
	EXPECT_STREQ("nvme_rdma", listed[1].event.owner_name);
	EXPECT_EQ(VERNIER_EVENT_KERNEL,
		  listed[1].event.flags & (VERNIER_EVENT_KERNEL | VERNIER_EVENT_HAS_REMOTE_QP));
	EXPECT_EQ(555, listed[2].event.pid);
}

TEST_F(node, on_ethernet_a_connections_addresses_are_its_gids)
{
	const struct qp_listing *listed;
	char text[INET6_ADDRSTRLEN];

	add_queue_pairs("Ethernet", 20, 2);
	listed = fake_sample(self->adapters, SAMPLE_QUEUE_PAIRS)->queue_pairs.items;
	EXPECT_TRUE(listed[0].event.flags & VERNIER_EVENT_HAS_PATH);
	EXPECT_STREQ("::ffff:10.0.0.1",
		     inet_ntop(AF_INET6, listed[0].event.local_gid, text, sizeof(text)));
	EXPECT_STREQ("fd00::2",
		     inet_ntop(AF_INET6, listed[0].event.remote_gid, text, sizeof(text)));
	EXPECT_FALSE(listed[1].event.flags & VERNIER_EVENT_HAS_PATH);
}

TEST_F(node, a_kernel_user_of_rdma_cm_is_named_after_its_connection)
{
	const struct qp_listing *listed;

	fake_port_add("mlx5_0", "InfiniBand");
	kernel.queue_pairs[20] = (struct model_queue_pair){ true, 2, 0, 9, "rdma_cm" };
	listed = fake_sample(self->adapters, SAMPLE_QUEUE_PAIRS)->queue_pairs.items;
	EXPECT_STREQ("rpcrdma", listed->event.owner_name);
	EXPECT_FALSE(listed->event.flags & VERNIER_EVENT_HAS_PATH);
}

TEST_F(node, a_failed_dump_is_no_full_list)
{
	const struct adapter_sample *sample;

	add_queue_pairs("InfiniBand", 20, 100);
	kernel.dump_error = EIO;
	sample = fake_sample(self->adapters, ALL_PARTS);
	EXPECT_EQ(SAMPLE_PORTS, sample->parts);
	EXPECT_STREQ("mlx5_0: cannot list queue pairs by RDMA netlink: Input/output error",
		     sample->problem.text);
	kernel.dump_error = 0;
	kernel.interrupt = true;
	EXPECT_EQ(SAMPLE_PORTS, fake_sample(self->adapters, ALL_PARTS)->parts);
	kernel.interrupt = false;
	kernel.connect_error = EPROTONOSUPPORT;
	EXPECT_EQ(SAMPLE_PORTS, fake_sample(self->adapters, ALL_PARTS)->parts);
	kernel.connect_error = 0;
	EXPECT_EQ(ALL_PARTS, fake_sample(self->adapters, ALL_PARTS)->parts);
}

TEST_F(node, a_full_list_never_lacks_a_live_queue_pair)
{
	unsigned int full = 0, partial = 0;

	for (kernel.seed = 1; full + partial < 200;) {
		const struct adapter_sample *sample;
		bool listed[NUMBERS] = { 0 };

		add_queue_pairs("InfiniBand", 2, 250);
		kernel.destructions = random_below(&kernel.seed, 40);
		sample = fake_sample(self->adapters, SAMPLE_QUEUE_PAIRS);
		*(sample->parts ? &full : &partial) += 1;
		for (size_t i = 0; i < sample->queue_pairs.count; i++)
			listed[sample->queue_pairs.items[i].event.qp_number] = true;
		for (int number = 0; sample->parts && number < NUMBERS; number++)
			ASSERT_TRUE(listed[number] || !kernel.queue_pairs[number].live);
	}
	EXPECT_LT(0, partial);
	EXPECT_LT(partial, full);
}

TEST_F(node, a_long_list_is_put_off_but_comes)
{
	add_queue_pairs("InfiniBand", 2, NUMBERS - 2);
	for (int round = 0; round < 2; round++)
		EXPECT_EQ(NUMBERS - 2,
			  fake_sample(self->adapters, SAMPLE_QUEUE_PAIRS)->queue_pairs.count);
}

TEST_F(node, bound_counters_are_read)
{
	const struct adapter_sample *sample;
	const struct bound_counters *set;

	add_queue_pairs("InfiniBand", 20, 1);
	sample = fake_sample(self->adapters, ALL_PARTS);
	ASSERT_EQ(1, sample->bound.count);
	set = sample->bound.items;
	EXPECT_EQ(4, set->id);
	EXPECT_EQ(300, set->pid);
	EXPECT_EQ(20, set->qp_numbers.items[0]);
	EXPECT_STREQ("out_of_sequence", set->counters.items[0].name);
	EXPECT_EQ(UINT64_C(1) << 40, set->counters.items[0].total);
}

TEST_F(node, with_no_wanted_device_netlink_is_left_alone)
{
	char *pattern = "mlx5_0";

	add_queue_pairs("InfiniBand", 20, 1);
	self->config.exclude_devices = (config_patterns){ &pattern, 1, 1 };
	EXPECT_EQ(0, fake_sample(self->adapters, ALL_PARTS)->queue_pairs.count);
	EXPECT_EQ(0, kernel.connections);
}

TEST_HARNESS_MAIN
