// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <net/if.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "unit/support/fake_node_fixture.h"
#include "unit/support/random.h"

#define CLASS "sys/class/infiniband/"
#define PORT CLASS "mlx5_0/ports/1/"
#define NO_GID "0000:0000:0000:0000:0000:0000:0000:0000"

/* The network driver of eth7, in the kernel's place. */
static struct {
	const char *names[8];
	uint64_t values[8];
	uint32_t count;
} driver;

int ioctl(int fd, unsigned long request, ...)
{
	struct ifreq *interface;
	va_list list;
	void *data;

	va_start(list, request);
	interface = va_arg(list, struct ifreq *);
	va_end(list);
	data = interface->ifr_data;
	errno = ENODEV;
	if (strcmp(interface->ifr_name, "eth7") != 0)
		return -1;
	if (*(uint32_t *)data == ETHTOOL_GSSET_INFO)
		((struct ethtool_sset_info *)data)->data[0] = driver.count;
	if (*(uint32_t *)data == ETHTOOL_GSTATS)
		memcpy(((struct ethtool_stats *)data)->data, driver.values,
		       driver.count * sizeof(uint64_t));
	for (uint32_t i = 0; *(uint32_t *)data == ETHTOOL_GSTRINGS && i < driver.count; i++)
		strncpy((char *)((struct ethtool_gstrings *)data)->data + i * ETH_GSTRING_LEN,
			driver.names[i], ETH_GSTRING_LEN);
	return 0;
}

static const struct port_sample *first_port(struct adapters *adapters)
{
	return fake_sample(adapters, SAMPLE_PORTS)->ports.items;
}

/* Give the counter at @file a value, and sample it. */
static struct port_counter step(struct adapters *adapters, const char *file, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)value);
	fake_port_add("mlx5_0", "InfiniBand");
	fake_node_write(text, PORT "%s", file);
	return *fake_counter(first_port(adapters), strchr(file, '/') + 1);
}

TEST_F(node, no_rdma_is_quiet)
{
	const struct adapter_sample *sample =
		fake_sample(self->adapters, SAMPLE_PORTS | SAMPLE_QUEUE_PAIRS);
	struct pollfd ready = { adapters_fd(self->adapters), POLLIN };

	EXPECT_EQ(SAMPLE_PORTS | SAMPLE_QUEUE_PAIRS, sample->parts);
	EXPECT_EQ(0, sample->ports.count);
	EXPECT_STREQ("", sample->problem.text);
	EXPECT_EQ(0, poll(&ready, 1, 0));
	EXPECT_EQ(NULL, adapters_take(self->adapters));
}

TEST_F(node, an_infiniband_port_is_described)
{
	const struct port_sample *port;

	fake_port_add("mlx5_0", "InfiniBand");
	fake_node_write("0x1f", PORT "lid");
	fake_node_write("2", PORT "lid_mask_count");
	fake_node_write("2.5 Gb/sec (1X SDR)", PORT "rate");
	fake_node_write("fe80:0000:0000:0001:0002:c903:00aa:bb01", PORT "gids/0");
	fake_node_write("fe80:0000:0000:0001:0000:0000:0000:0000", PORT "gids/1");
	port = first_port(self->adapters);
	EXPECT_TRUE(port->active && !port->ethernet && !port->soft_roce);
	EXPECT_EQ(31, port->lid);
	EXPECT_EQ(2, port->lmc);
	EXPECT_EQ(2500000000, port->bits_per_second);
	EXPECT_EQ(0xfe80000000000001, port->subnet_prefix);
	EXPECT_EQ(0x0002c90300aabb01, port->guid);
	EXPECT_EQ(1, port->gids.count);

	fake_node_write("1: DOWN", PORT "state");
	fake_node_write("10 Gb/sec (4X SDR)", PORT "rate");
	port = first_port(self->adapters);
	EXPECT_FALSE(port->active);
	EXPECT_EQ(10000000000, port->bits_per_second);
}

TEST_F(node, gids_are_distinct_and_followed_without_reading_the_whole_table)
{
	const struct port_sample *port;

	fake_port_add("mlx5_0", "Ethernet");
	for (int i = 0; i < 200; i++)
		fake_node_write(i < 2 ? "fe80::1" : NO_GID, PORT "gids/%d", i);
	fake_node_write("::ffff:10.0.0.1", PORT "gids/40");
	fake_node_write("::ffff:10.0.0.9", PORT "gids/199");
	EXPECT_EQ(2, first_port(self->adapters)->gids.count);

	fake_node_write("::ffff:10.0.0.2", PORT "gids/2");
	fake_node_write("::ffff:10.0.0.3", PORT "gids/41");
	port = first_port(self->adapters);
	ASSERT_EQ(4, port->gids.count);
	EXPECT_EQ(3, port->gids.items[3].bytes[15]);
}

TEST_F(node, data_counters_are_in_units_of_four_bytes)
{
	EXPECT_EQ(0, step(self->adapters, "counters/port_xmit_data", 1000).total);
	EXPECT_EQ(1000, step(self->adapters, "counters/port_xmit_data", 1250).total);
	EXPECT_TRUE(step(self->adapters, "counters/port_xmit_data", 1250).in_timeline);
	EXPECT_EQ(UINT64_MAX,
		  step(self->adapters, "counters/port_xmit_data", UINT64_MAX - 1).total);
}

TEST_F(node, a_counter_saturates_at_its_own_width)
{
	static const struct {
		const char *file;
		uint64_t value;
		bool saturated;
	} rows[] = {
		{ "counters/local_link_integrity_errors", 15, true },
		{ "counters/link_downed", 15, false },
		{ "counters/link_downed", 255, true },
		{ "counters/symbol_error", 255, false },
		{ "counters/symbol_error", 65535, true },
		{ "counters/symbol_error", 0, false },
		{ "counters/port_xmit_wait", UINT32_MAX, true },
		{ "counters/port_rcv_data", 65535, false },
		{ "counters/port_rcv_data", UINT32_MAX, true },
		{ "counters/port_rcv_data", UINT64_C(1) << 40, false },
		{ "counters/port_rcv_data", UINT32_MAX, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		fake_node_write("0", PORT "%s", rows[i].file);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		EXPECT_EQ(rows[i].saturated,
			  step(self->adapters, rows[i].file, rows[i].value).saturated);
}

TEST_F(node, a_reset_gives_no_negative_rate_and_a_dip_no_phantom_traffic)
{
	const char *file = "hw_counters/rx_write_requests";

	step(self->adapters, file, 1000);
	EXPECT_EQ(500, step(self->adapters, file, 1500).total);
	EXPECT_EQ(520, step(self->adapters, file, 20).total);
	EXPECT_EQ(1, step(self->adapters, file, 1000).resets);
	EXPECT_EQ(1500, step(self->adapters, file, 999).total);
	EXPECT_EQ(2, step(self->adapters, file, 999).resets);
}

TEST_F(node, totals_never_fall_nor_pass_the_truth)
{
	uint64_t seed = 11, value = 0, truth = 0, total = 0;

	for (int round = 0; round < 300; round++) {
		uint64_t rise = random_below(&seed, 1000);
		struct port_counter counter =
			step(self->adapters, "counters/port_rcv_packets", value);

		ASSERT_GE(counter.total, total);
		ASSERT_LE(counter.total, truth);
		ASSERT_TRUE(round > 20 || counter.total == truth);
		total = counter.total;
		value = rise + (round > 20 && !random_below(&seed, 10) ? 0 : value);
		truth += rise;
	}
}

TEST_F(node, unreadable_counters_and_gauges_are_left_out)
{
	const struct port_sample *port;

	fake_node_write("N/A (no PMA)", PORT "counters/symbol_error");
	fake_node_make_parents(fake_node_path(PORT "counters/port_rcv_errors/"));
	fake_node_write("10", PORT "hw_counters/lifespan");
	fake_node_write("3", PORT "hw_counters/active_qps");
	fake_node_write("300", PORT "hw_counters/link_downed");
	step(self->adapters, "counters/link_downed", 1);
	port = first_port(self->adapters);
	EXPECT_EQ(2, port->counters.count);
	EXPECT_NE(NULL, fake_counter(port, "hw_link_downed"));

	fake_node_write("N/A (no PMA)", PORT "counters/link_downed");
	EXPECT_EQ(NULL, fake_counter(first_port(self->adapters), "link_downed"));
	EXPECT_EQ(4, step(self->adapters, "counters/link_downed", 5).total);
	EXPECT_EQ(0, step(self->adapters, "counters/symbol_error", 5).total);
}

TEST_F(node, more_counters_than_kept_files_are_all_read)
{
	for (int i = 0; i < 600; i++)
		fake_node_write("1", PORT "hw_counters/count%d", i);
	step(self->adapters, "hw_counters/count599", 1);
	EXPECT_EQ(600, first_port(self->adapters)->counters.count);
	EXPECT_LT(dup(0), 300);
}

TEST_F(node, a_device_comes_and_goes_and_its_totals_go_on)
{
	EXPECT_EQ(0, fake_sample(self->adapters, SAMPLE_PORTS)->ports.count);
	step(self->adapters, "counters/port_rcv_packets", 100);
	step(self->adapters, "counters/port_rcv_packets", 150);
	fake_node_remove(CLASS "mlx5_0");
	EXPECT_EQ(0, fake_sample(self->adapters, SAMPLE_PORTS)->ports.count);
	EXPECT_EQ(57, step(self->adapters, "counters/port_rcv_packets", 7).total);
}

TEST_F(node, a_port_seen_half_registered_is_completed_later)
{
	fake_node_write("1: DOWN", PORT "state");
	EXPECT_EQ(0, fake_sample(self->adapters, SAMPLE_PORTS)->ports.count);
	fake_node_write("Ethernet", PORT "link_layer");
	EXPECT_TRUE(first_port(self->adapters)->ethernet);
	fake_node_write("0", PORT "hw_counters/out_of_buffer");
	fake_node_write("4: ACTIVE", PORT "state");
	EXPECT_EQ(1, first_port(self->adapters)->counters.count);
}

TEST_F(node, an_excluded_device_is_never_opened)
{
	int watcher = inotify_init1(IN_NONBLOCK);
	char *pattern = "bad*", events[1024];

	fake_port_add("bad0", "InfiniBand");
	fake_port_add("mlx5_0", "InfiniBand");
	self->config.exclude_devices = (config_patterns){ &pattern, 1, 1 };
	ASSERT_LT(0, inotify_add_watch(watcher, fake_node_path(CLASS "bad0"), IN_OPEN));
	ASSERT_LT(0, inotify_add_watch(watcher, fake_node_path(CLASS "bad0/ports/1"), IN_OPEN));
	ASSERT_EQ(1, fake_sample(self->adapters, SAMPLE_PORTS)->ports.count);
	EXPECT_EQ(-1, read(watcher, events, sizeof(events)));
}

TEST_F(node, with_counters_off_ports_are_still_listed)
{
	adapters_close(self->adapters);
	self->config.counters = CONFIG_OFF;
	ASSERT_EQ(0, adapters_open(&self->config, self->root, &self->adapters, NULL));
	fake_port_add("mlx5_0", "InfiniBand");
	fake_node_write("1", PORT "counters/port_rcv_data");
	EXPECT_EQ(0, first_port(self->adapters)->counters.count);
}

TEST_F(node, a_device_that_hangs_holds_up_no_call)
{
	fake_port_add("mlx5_0", "InfiniBand");
	ASSERT_EQ(0, mkfifo(fake_node_path(PORT "lid"), 0600));
	ASSERT_EQ(0, mkfifo(fake_node_path(PORT "rate"), 0600));
	adapters_request(self->adapters, SAMPLE_PORTS);
	/* Once the thread has been let past the first pipe, it is bound to hang on the second. */
	close(open(fake_node_path(PORT "lid"), O_WRONLY));
	adapters_request(self->adapters, SAMPLE_PORTS);
	EXPECT_EQ(NULL, adapters_take(self->adapters));
}

TEST_F(node, pause_and_congestion_counters_come_from_ethtool)
{
	const struct port_sample *port;

	driver =
		(typeof(driver)){ { "rx_packets", "rx_prio3_pause", "rx0_ecn_mark", "rx_ecn_mark" },
				  { 1, 10, 1, 20 },
				  4 };
	fake_port_add("mlx5_0", "Ethernet");
	fake_node_write("fe80::1", PORT "gids/0");
	fake_node_write("eth7", PORT "gid_attrs/ndevs/0");
	fake_node_write("0a7f:bc12:45ef:d23b", CLASS "mlx5_0/node_guid");
	port = first_port(self->adapters);
	EXPECT_STREQ("eth7", port->interface);
	EXPECT_EQ(0x0a7fbc1245efd23b, port->guid);
	EXPECT_EQ(2, port->counters.count);

	/* More channels move the counters to other positions. */
	driver = (typeof(driver)){ { "a", "b", "c", "rx_prio3_pause", "rx_ecn_mark" },
				   { 1, 1, 1, 17, 25 },
				   5 };
	port = first_port(self->adapters);
	EXPECT_EQ(7, fake_counter(port, "rx_prio3_pause")->total);
	EXPECT_EQ(5, fake_counter(port, "rx_ecn_mark")->total);
	EXPECT_TRUE(fake_counter(port, "rx_prio3_pause")->in_timeline);
}

TEST_F(node, a_capture_of_real_adapters_is_read)
{
	const char *fabrics = getenv("VERNIER_FABRICS");
	const struct adapter_sample *sample;
	char path[PATH_MAX], resolved[PATH_MAX];

	snprintf(path, sizeof(path), "%s/sysfs/class/infiniband", fabrics ?: "");
	if (!fabrics || access(path, R_OK))
		SKIP(return, "VERNIER_FABRICS names no directory with a sysfs capture");
	/* Against a first reading of zero, a total is the captured value. */
	fake_port_add("mlx5_0", "InfiniBand");
	fake_node_write("0", PORT "counters/port_xmit_data");
	fake_sample(self->adapters, SAMPLE_PORTS);
	fake_node_remove("sys");
	fake_sample(self->adapters, SAMPLE_PORTS);
	snprintf(path, sizeof(path), "%s/sysfs", fabrics);
	ASSERT_EQ(0, symlink(realpath(path, resolved), fake_node_path("sys")));

	sample = fake_sample(self->adapters, SAMPLE_PORTS);
	EXPECT_EQ(SAMPLE_PORTS, sample->parts);
	ASSERT_EQ(4, sample->ports.count);
	for (const struct port_sample *port = sample->ports.items; port < sample->ports.items + 4;
	     port++) {
		bool mlx5 = !strcmp(port->device, "mlx5_0"), hfi1 = !strcmp(port->device, "hfi1_0");

		EXPECT_TRUE(port->active);
		EXPECT_EQ((mlx5 ? 25 :
			   hfi1 ? 100 :
				  40) *
				  UINT64_C(1000000000),
			  port->bits_per_second);
		EXPECT_EQ(mlx5 ? 21 + 24 : 17, port->counters.count);
		EXPECT_EQ(mlx5 ? UINT64_C(2880761508848) * 4 : 0,
			  fake_counter(port, "port_xmit_data")->total);
	}
}

TEST_HARNESS_MAIN
