// SPDX-License-Identifier: MIT
/* The samples are what the real tools wrote of one small fabric in ibsim. */
#include <errno.h>
#include <kselftest_harness.h>

#include "fabric/names.h"
#include "fabric/part.h"
#include "fabric/read.h"
#include "unit/support/fabric_equal.h"
#include "unit/support/fabric_rig.h"

#define SAMPLE(name) "tests/samples/fabric/" name
#define LEAF0 "0x0200000100000000"
#define HEADING(range) "Unicast lids [" range "] of switch Lid 1 guid " LEAF0 " (leaf0):\n"

static struct error error;

FIXTURE(files)
{
	struct fabric fabric;
	struct fabric other;
};

FIXTURE_SETUP(files)
{
	fabric_init(&self->fabric);
	fabric_init(&self->other);
}

FIXTURE_TEARDOWN(files)
{
	fabric_free(&self->fabric);
	fabric_free(&self->other);
}

static int bytes_parse(struct fabric *fabric, typeof(fabric_parse_routes) *parse, const char *text,
		       size_t size)
{
	struct lines lines = { fmemopen((void *)text, size, "r"), "f", .owns_file = true };
	int status = parse(fabric, &lines, &error);

	lines_close(&lines);
	return status;
}

static int topology(struct fabric *fabric, const char *text)
{
	fabric_free(fabric);
	return bytes_parse(fabric, fabric_parse_topology, text, strlen(text));
}

static int routes(struct fabric *fabric, const char *text)
{
	return bytes_parse(fabric, fabric_parse_routes, text, strlen(text));
}

static struct fabric *sample(struct fabric *fabric, const char *topology_path,
			     const char *routes_path)
{
	fabric_free(fabric);
	if (fabric_read_topology(fabric, topology_path ?: SAMPLE("ibnetdiscover.txt"), &error) ||
	    (routes_path && fabric_read_routes(fabric, routes_path, &error)) ||
	    fabric->warnings.count)
		abort();
	return fabric;
}

static const struct fabric_node *node_of(const struct fabric *fabric, const char *name)
{
	return fabric_node(fabric, rig_node(fabric, name));
}

static uint8_t way_to(const struct fabric *fabric, const char *from, const char *to)
{
	return fabric_table_port(node_of(fabric, from),
				 fabric_port(fabric, rig_port(fabric, to))->lid);
}

#define EXPECT_SAID(words) EXPECT_NE(NULL, strstr(error.text, words)) TH_LOG("%s", error.text)
#define EXPECT_WARNED(fabric, words)            \
	ASSERT_EQ(1, (fabric)->warnings.count); \
	EXPECT_NE(NULL, strstr((fabric)->warnings.items[0], words))

TEST_F(files, the_sample_has_its_ports_rates_and_hosts)
{
	const struct fabric *fabric = sample(&self->fabric, NULL, SAMPLE("dump_fts.txt"));
	const struct fabric_link *slow = &fabric->links.items[rig_link(fabric, "node2:2")];

	EXPECT_EQ(rig_link(fabric, "leaf0:16"), rig_link(fabric, "spine:2"));
	EXPECT_EQ(rig_port(fabric, "leaf1:2"), slow->ends[0]);
	EXPECT_STREQ("QDR", slow->speed);
	EXPECT_EQ(8000000000, slow->bits_per_second);
	EXPECT_EQ(8, fabric_port(fabric, slow->ends[1])->lid);
	EXPECT_EQ(slow->ends[1], rig_port(fabric, "0x0200000200000202"));
	EXPECT_EQ(slow->ends[1], rig_port(fabric, "fe80::200:2:0:202"));
	EXPECT_EQ(2, fabric_host_count(fabric));
	EXPECT_EQ(rig_port(fabric, "0200:0002:0000:0101"),
		  rig_port(fabric, "NODE1.example/mlx5_1"));
	/* The dump says 010. */
	EXPECT_EQ(10, way_to(fabric, "leaf1", "node1/mlx5_0"));
	EXPECT_EQ(NODE_AGGREGATOR, node_of(fabric, "0x0200000200000300")->kind);
	EXPECT_EQ(NULL, node_of(fabric, "0x0200000200000300")->host);
	EXPECT_EQ(4, fabric->endpoints.count);
}

/* The subnet list has ports 10 and 16 as 0A and 10. */
TEST_F(files, every_dump_gives_the_same_fabric)
{
	static const char *const pairs[][2] = {
		{ SAMPLE("dump_fts.txt"), SAMPLE("opensm.fdbs") },
		{ SAMPLE("dump_fts.txt"), SAMPLE("opensm-lfts.dump") },
		{ SAMPLE("dump_fts-M-n.txt"), SAMPLE("opensm.mcfdbs") },
		{ SAMPLE("dump_fts-M.txt"), SAMPLE("opensm.mcfdbs") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		EXPECT_TRUE(fabrics_equal(sample(&self->fabric, NULL, pairs[i][0]),
					  sample(&self->other, SAMPLE("opensm-subnet.lst"),
						 pairs[i][1])));
	ASSERT_EQ(3, self->fabric.multicast.count);
	EXPECT_EQ(0xc001, self->fabric.multicast.items[2].lid);
	EXPECT_EQ(1 << 1 | 1 << 3 | 1 << 18, self->fabric.multicast.items[2].ports[0]);
}

TEST_F(files, the_port_list_joins_the_ports_of_an_adapter)
{
	const struct fabric *list = sample(&self->other, SAMPLE("ibnetdiscover-p.txt"), NULL);

	sample(&self->fabric, NULL, NULL);
	ASSERT_EQ(self->fabric.nodes.count, list->nodes.count);
	/* It does not tell their own GUIDs. */
	vector_for_each(node, &self->fabric.nodes)
		node->guid += node->kind != NODE_SWITCH;
	EXPECT_TRUE(fabrics_equal(&self->fabric, list));
}

TEST_F(files, odd_descriptions_lids_and_cables_are_read)
{
	struct fabric *fabric = &self->fabric;

	ASSERT_EQ(
		0,
		topology(
			fabric,
			"Chassis 1 (guid 0xa0)\n# Line Nodes\n"
			"Switch 8 \"S-a0\" # \"a \"b\" [3] # lid 9\" base port 0 lid 65535 lmc 0\n"
			"[1][ext 7] \"S-a0\"[2][ext 8] # \"a \"b\" [3] # lid 9\" lid 0 4xSDR\n"
			"[2] \"S-a0\"[1] # \"\" lid 0 4xSDR\n"
			"[3] \"H-b0\"[1](b1) # \"twin\" lid 0 4x???\n"
			"[4] \"H-c0\"[1](c1) # \"twin\" lid 4 2xHDR s=1 w=16 v=4\n"
			"[5] \"R-d0\"[1](d1) # \"\" lid 8 4xNDR\n"
			"[1]+  Done  sleep 1\n"
			"Ca 1 \"H-b0\" # \"twin\"\n[1](b1) \"S-a0\"[3] # lid 0 lmc 0 \"\" lid 0 4x???\n"
			"Ca 1 \"H-c0\" # \"twin\"\n[1](c1) \"S-a0\"[4] # lid 4 lmc 2 \"\" lid 0 2xHDR\n"
			"Rt 1 \"R-d0\" # \"\"\n[1](d1) \"S-a0\"[5] # lid 8 lmc 0 \"\" lid 0 4xNDR\n"));
	EXPECT_EQ(0, fabric->warnings.count);
	EXPECT_EQ(4, fabric->links.count);
	EXPECT_STREQ("a \"b\" [3] # lid 9", node_of(fabric, "0xa0")->name);
	EXPECT_STREQ("twin 0x00000000000000b0", node_of(fabric, "0xb0")->name);
	EXPECT_STREQ("0x00000000000000d0", node_of(fabric, "0xd0")->name);
	EXPECT_EQ(NODE_ROUTER, node_of(fabric, "0xd0")->kind);
	EXPECT_EQ(0, fabric_port(fabric, 0)->lid);
	EXPECT_EQ(rig_link(fabric, "0xa0:1"), rig_link(fabric, "0xa0:2"));
	EXPECT_EQ(0, fabric->links.items[rig_link(fabric, "0xb1")].bits_per_second);
	EXPECT_EQ(rig_port(fabric, "0xc1"), fabric_port_by_lid(fabric, 0, 7));
	EXPECT_TRUE(fabric_survives_storing(fabric));

	ASSERT_EQ(0,
		  topology(fabric, "CA 1 1 0x11 4x QDR - CA 2 1 0x21 ( 'it's (a) - b' - '' )\n"));
	EXPECT_STREQ("it's (a) - b", node_of(fabric, "0x11")->name);
	EXPECT_WARNED(fabric, "f:1: 1 cables are listed from one end only");
	ASSERT_EQ(0,
		  topology(fabric,
			   "{ CA Ports:01 NodeGUID:10 PortGUID:11 {a} {b} LID:} LID:001A PN:01 } "
			   "{ CA Ports:01 NodeGUID:20 PortGUID:21 {} LID:0002 PN:01 } PHY=4x\n"));
	EXPECT_STREQ("a} {b} LID:", fabric_owner(fabric, fabric_port_by_lid(fabric, 0, 26))->name);
}

TEST_F(files, an_adapter_can_be_in_two_subnets_and_needs_no_switch)
{
	struct fabric *fabric = &self->fabric;
	struct part part;

	ASSERT_EQ(
		0,
		topology(
			fabric,
			"Ca 2 \"H-10\" # \"a mlx4_0\"\n"
			"[1](11) \"H-20\"[1] (21) # lid 1 lmc 0 \"b HCA-1\" lid 2 4xQDR\n"
			"[2](12) \"H-30\"[1] (31) # lid 1 lmc 0 \"MT25408 ConnectX Mellanox\" lid 2 4xQDR\n"));
	ASSERT_EQ(2, fabric->subnets.count);
	EXPECT_EQ(rig_port(fabric, "b"), fabric_port_by_lid(fabric, 0, 2));
	EXPECT_EQ(rig_port(fabric, "0x31"), fabric_port_by_lid(fabric, 1, 2));
	EXPECT_EQ(NULL, node_of(fabric, "0x30")->host);
	ASSERT_EQ(0, part_find(fabric, "a", &part, &error));
	EXPECT_EQ(rig_port(fabric, "a:2"), part_endpoint(fabric, &part, 1));
}

TEST_F(files, a_damaged_topology_is_refused_with_its_line)
{
	static const char *const cases[][2] = {
		{ "hello\n", "f: found no topology" },
		{ HEADING("0-8"), "f: this is a dump of tables; give it as --routes" },
		{ "Ca 1 \"H-1\"\n[1] \"S-2\"[", "f:2: the file ends in the middle of a cable" },
		{ "Ca 1 \"H-1\"\n[1] \"S-x\"[1]\n",
		  "f:2: cannot read \"[1] \"S-x\"[1]\" as a cable" },
		{ "Ca 1 \"H-1\"\nvendid=0x0\n[1] \"S-2\"[1]\n",
		  "f:3: this cable follows no Switch" },
		{ "Ca 1 \"H-1\" # \"a\"\n[1] \"S-2\"[1]\n[1] \"S-2\"[2]\n",
		  "f:3: port 1 of \"a\" already" },
		{ "Ca 1 \"H-1\"\n[1] \"S-1\"[2]\n", "is given as a switch and as an adapter" },
		{ "Switch 256 \"S-1\"\n", "f:1: \"\" has port 256, and the limit is 255" },
		{ "CA 8 2 0x12 4x SDR 'a'\nCA 6 1 0x11 4x SDR 'a'\nCA 6 1 0x11 4x SDR 'b'\n",
		  "0x0000000000000011 is given to both \"b\" and \"a\"" },
		{ "SwitchName=a Node=b\n", "f:1: unexpected \"Node=b\"" },
		{ "SwitchName=a\n Nodes=b\n", "f:2: the line does not begin with SwitchName" },
		{ "SwitchName=a\nSwitchName=A\n", "f:2: switch \"A\" is defined twice" },
		{ "SwitchName=a Nodes=n[1-256]\n", "f:1: \"a\" has port 256" },
		{ "Nodes=b\nSwitchName=a\n", "f:1: the line does not begin with SwitchName" },
		{ "SwitchName=\"a Nodes=b\"\n", "f:1: SwitchName takes one name" },
		{ "BlockName=a Nodes=b\n", "f:1: blocks tell no switches" },
		{ "a,a_port,b\n", "f:1: the header has no column \"b_port\"" },
		{ "a,a_port,b,b_port\nh/0,1,s,02-Jan\n", "f:2: b_port: \"02-Jan\" is not a port" },
		{ "a,a_port,b,b_port\nh/0,Eth1/2,s,1\n", "f:2: a_port: \"Eth1/2\" is not a port" },
		{ "a,a_port,b,b_port\nh/0,1,s,swp1\nh/1,1,s,2\n",
		  "f:3: b_port: the other ports of \"s\" have names, unlike \"2\"" },
		{ "a,a_port,b,b_port\ns,3,s,swp4\n", "have numbers, unlike \"swp4\"" },
		{ "a,a_port,b,b_port\nh/0,1,s,1\nh/1,1,s,swp2\n", "have numbers, unlike \"swp2\"" },
		{ "a,a_port,b,b_port\nh/0,1,s,Eth1/2\nh/1,1,s,ETH1/2\n",
		  "f:3: port Eth1/2 of \"s\" already has a cable, to port 1 of \"h/0\"" },
		{ "a,a_port,b,b_port,speed\nh/0,1,s,1,25000\n", "f:2: \"25000\" is not a speed" },
		{ "a,a_port,b,b_port,a_address\nh/0,1,s,1,10.1\n", "f:2: \"10.1\" is not an IPv4" },
		{ "a,a_port,b,b_port,a_address\nh/0,1,s,1,::1\nh/1,1,s,2,::1\n",
		  "f:3: ::1 is already" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EINVAL, topology(&self->fabric, cases[i][0]));
		EXPECT_SAID(cases[i][1]);
	}
}

/* Whatever a table claims to know, wherever its file stops, is right. */
TEST_F(files, a_table_that_is_cut_short_is_unknown_and_never_wrong)
{
	static const char *const paths[] = { SAMPLE("dump_fts.txt"), SAMPLE("opensm.fdbs"),
					     SAMPLE("opensm-lfts.dump") };

	sample(&self->other, NULL, paths[0]);
	sample(&self->fabric, NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		FILE *file = fopen(paths[i], "r");
		char text[4096];
		size_t size = fread(text, 1, sizeof(text), file), known = 0, read_count = 0;

		fclose(file);
		for (size_t cut = 1; cut <= size; cut++) {
			vector_for_each(node, &self->fabric.nodes)
				node->table = (struct forwarding_table){ 0 };
			read_count += !bytes_parse(&self->fabric, fabric_parse_routes, text, cut);
			known = 0;
			for (node_id id = 0; id < 3; id++) {
				const struct forwarding_table *table =
					&self->fabric.nodes.items[id].table;

				for (uint32_t lid = 1;
				     lid < table->length && lid <= table->known_to; lid++, known++)
					ASSERT_EQ(self->other.nodes.items[id].table.ports[lid],
						  table->ports[lid]);
			}
		}
		EXPECT_EQ(3 * 8, known);
		EXPECT_GT(read_count, size - 120);
	}
}

TEST_F(files, what_a_table_covers_follows_from_its_dump)
{
	static const struct {
		const char *text;
		uint32_t from, to;
		const char *warning;
	} cases[] = {
		{ HEADING("0x0-0x8") "0x0002 010\n1 valid lids dumped\n", 0, FABRIC_MAX_LID },
		{ HEADING("0x0-0x8") "0x0002 010\n0x0008 010\nibroute: iberror: failed\n", 0,
		  FABRIC_MAX_LID },
		{ HEADING("0x0-0x8") "0x0002 010\nibroute: iberror: failed\n", 0, 2 },
		{ HEADING("0x2-0x3") "0x0002 010\n1 valid lids dumped\n", 2, 3 },
		{ HEADING("0x0-0x40") "0x0002 010\n1 valid lids dumped\n", 0, 0x3f },
		{ HEADING("0x0-0x8") "0x0002 010\n" HEADING("0x3-0x5") "0x0005 010\n", 0, 5 },
		{ HEADING("0x0-0x8") "0x0002 0ibwarn: [7] mad_rpc: lost\nibwarn: [7] again\n10\n",
		  0, 2 },
		{ HEADING("0x0-0x8") "0x0002 010\n0x0003 001\n0x0003 002\n0x0008 001\n", 0, 2,
		  "f:4: LID 0x3 comes again" },
		{ HEADING("0x0-0x8") "0x0001 000\n0x0002 010\n0x0008 001\n8 valid lids dumped\n", 0,
		  2, "f:5: the table has 3 of its 8 entries" },
		{ HEADING("0x0-0x8") "0x0002 001\n" HEADING("0x0-0x8") "0x0002 010\n", 0, 2,
		  "differs from that at f:2" },
		{ HEADING("0-8") "0x0002 010 # Switch portguid 0x0200000100000200: 'spine'\n", 0, 2,
		  "f:2: \"spine\" has LID 2 here and 3 in the topology" },
		{ "dump_ucast_routes: Switch 0x99\n0x0002 : 001\n" HEADING("0-8") "0x0002 010\n", 0,
		  2, "f:1: the topology has no switch 0x0000000000000099" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fabric *fabric = sample(&self->fabric, NULL, NULL);
		const struct forwarding_table *table = &node_of(fabric, "leaf0")->table;

		TH_LOG("case %zu", i);
		ASSERT_EQ(0, routes(fabric, cases[i].text));
		EXPECT_EQ(10, table->ports[2]);
		EXPECT_EQ(cases[i].from, table->known_from);
		EXPECT_EQ(cases[i].to, table->known_to);
		ASSERT_EQ(!!cases[i].warning, fabric->warnings.count);
		if (cases[i].warning)
			EXPECT_NE(NULL, strstr(fabric->warnings.items[0], cases[i].warning));
	}
	EXPECT_EQ(-EINVAL, routes(&self->fabric, "dump_ucast_routes: Switch 0x99\n"));
	EXPECT_SAID("f: none of its routes is for a switch of this topology");
	EXPECT_EQ(-EINVAL, routes(&self->fabric, HEADING("0-8") "0x0002 256\n"));
	EXPECT_SAID("f:2: cannot read");
}

TEST_F(files, levels_and_lanes_are_read_where_given)
{
	struct fabric *fabric = sample(&self->fabric, NULL, SAMPLE("opensm-sl2vl.dump"));

	EXPECT_EQ(1, fabric_lane(node_of(fabric, "leaf0"), 4, 1, 9));
	EXPECT_EQ(FABRIC_LEVEL_UNKNOWN, fabric_lane(node_of(fabric, "leaf0"), 1, 4, 9));
	EXPECT_EQ(7, fabric_lane(node_of(fabric, "node1/mlx5_0"), 0, 1, 15));
	ASSERT_EQ(0, fabric_read_routes(fabric, SAMPLE("levels.txt"), &error));
	EXPECT_EQ(6, fabric_lane(node_of(fabric, "spine"), 1, 3, 9));
	EXPECT_EQ(3, fabric_service_level(fabric, rig_port(fabric, "node2:2"), 4));
	ASSERT_EQ(
		0,
		routes(fabric,
		       "Channel Adapter 0x0200000200000202, base LID 8, \"x\", port 2\n"
		       "# LID  : SL : MTU : RATE\n0x0004 : 12 : 4   : 3\n0x0005 : UNREACHABLE\n"));
	EXPECT_EQ(12, fabric_service_level(fabric, rig_port(fabric, "node2:2"), 4));
	EXPECT_EQ(3, fabric_service_level(fabric, rig_port(fabric, "node2:1"), 4));
	EXPECT_EQ(FABRIC_LEVEL_UNKNOWN,
		  fabric_service_level(fabric, rig_port(fabric, "node2:2"), 5));
	EXPECT_TRUE(fabric_survives_storing(fabric));
}

TEST_F(files, a_name_map_renames_and_parts_are_found_or_refused)
{
	struct fabric *fabric = sample(&self->fabric, NULL, NULL);
	struct part part;

	ASSERT_EQ(0, fabric_read_names(fabric, SAMPLE("names.map"), &error));
	EXPECT_STREQ("rack1-leaf", node_of(fabric, "leaf0")->name);
	EXPECT_EQ(rig_node(fabric, "The Spine"), rig_node(fabric, "the"));
	EXPECT_EQ(rig_node(fabric, "0x0200000200000200"), rig_node(fabric, "node2/mlx4_0"));
	EXPECT_EQ(-EINVAL, part_find(fabric, "node1:1", &part, &error));
	EXPECT_SAID("\"node1\" has 2 adapters");
	EXPECT_EQ(-ENOENT, part_find(fabric, "leaf1:3", &part, &error));
	EXPECT_SAID("\"leaf1\" has no cable on port 3");
	EXPECT_EQ(-ENOENT, part_find(fabric, "node1/", &part, &error));
	ASSERT_EQ(0, topology(fabric,
			      "Switch 1 \"S-1\" # \"MF0;top:MQM8700/U1\"\n"
			      "Switch 1 \"S-2\" # \"Acme L1\"\nSwitch 1 \"S-3\" # \"Acme L10\"\n"));
	EXPECT_STREQ("top", node_of(fabric, "0x1")->name);
	EXPECT_EQ(2, node_of(fabric, "L1")->guid);
	EXPECT_EQ(-EINVAL, part_find(fabric, "Acme", &part, &error));
	EXPECT_SAID("could be \"Acme L1\" or \"Acme L10\"");
}

TEST_F(files, slurm_s_tree_is_adaptive)
{
	const struct fabric *fabric = sample(&self->fabric, SAMPLE("topology.conf"), NULL);

	EXPECT_EQ(ROUTING_ADAPTIVE, fabric->routing);
	EXPECT_EQ(6, fabric_host_count(fabric));
	EXPECT_EQ(10, fabric->links.count);
	EXPECT_EQ(rig_link(fabric, "leaf2:2"), rig_link(fabric, "node05"));
	ASSERT_EQ(0, topology(&self->other,
			      "switchname = leaf1 NODES=\"node[01-02,03]\\\r\n,login\" # x\r\n"
			      "SwitchName=leaf2\tNodes=node04, node05\r\n"
			      "Switchname=spine1 Switches=leaf1,leaf2\r\n\r\n"
			      "SwitchName=spine2 Switches=leaf[1, 2]"));
	EXPECT_TRUE(fabrics_equal(fabric, &self->other));
}

TEST_F(files, a_cable_list_has_addresses_and_the_closest_static_route_wins)
{
	struct fabric *fabric = sample(&self->fabric, SAMPLE("cables.csv"), NULL);

	EXPECT_EQ(ROUTING_ADAPTIVE, fabric->routing);
	EXPECT_EQ(rig_port(fabric, "node2/mlx5_1"), rig_port(fabric, "::ffff:10.0.3.2"));
	EXPECT_EQ(rig_port(fabric, "leaf2:1"), rig_port(fabric, "10.0.2.1"));
	EXPECT_EQ(25000000000, fabric->links.items[rig_link(fabric, "leaf2:2")].bits_per_second);
	ASSERT_EQ(0, fabric_read_routes(fabric, SAMPLE("routes.csv"), &error));
	EXPECT_EQ(ROUTING_TABLES, fabric->routing);
	EXPECT_EQ(1, way_to(fabric, "leaf1", "node1"));
	EXPECT_EQ(31, way_to(fabric, "leaf1", "node2/mlx5_0"));
	EXPECT_EQ(32, way_to(fabric, "leaf1", "node2/mlx5_1"));
	EXPECT_EQ(2, way_to(fabric, "spine1", "node2/mlx5_1"));
	EXPECT_EQ(1, way_to(fabric, "spine2", "node1"));
	EXPECT_TRUE(fabric_survives_storing(fabric));
	EXPECT_EQ(-EINVAL,
		  routes(fabric, "switch,destination,port\nleaf1,node2,31\nleaf1,node2,32\n"));
	EXPECT_SAID("f:3: \"leaf1\" already sends this out of another port");
	ASSERT_EQ(0, topology(fabric,
			      "A;A Port;B;B Port;Speed\nh/0;1;s;7;2,5 Gb/s\nh/1;1;S;8;40000M\n"));
	EXPECT_EQ(2500000000, fabric->links.items[rig_link(fabric, "s:7")].bits_per_second);
	EXPECT_EQ(40000000000, fabric->links.items[rig_link(fabric, "s:8")].bits_per_second);
}

TEST_F(files, a_switch_port_keeps_the_name_that_its_vendor_gives_it)
{
	static const char *const names[] = { "swp7",	     "swp7s1",	    "Eth1/1/7",
					     "Ethernet0",    "Ethernet256", "et-0/0/7:1",
					     "Ethernet 1/7", "1/1/7" };
	struct fabric *fabric = &self->fabric;
	char text[512] = "a,a_port,b,b_port\n", part_name[32];
	struct part part;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		snprintf(text + strlen(text), 32, "h%zu/0,1,s,%s\n", i, names[i]);
	ASSERT_EQ(0, topology(fabric, text));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(part_name, sizeof(part_name), "s:%s", names[i]);
		ASSERT_EQ(0, part_find(fabric, part_name, &part, &error));
		EXPECT_STREQ(names[i], fabric_port_name(fabric, part.port));
		EXPECT_EQ('0' + i,
			  fabric_owner(fabric, fabric_port(fabric, part.port)->peer)->name[1]);
	}
	EXPECT_EQ(-ENOENT, part_find(fabric, "s:1", &part, &error));
	EXPECT_TRUE(fabric_survives_storing(fabric));
	EXPECT_EQ(-EINVAL, routes(fabric, "switch,destination,port\ns,h1,7\n"));
	EXPECT_SAID("f:2: port: the ports of \"s\" have names, unlike \"7\"");
	ASSERT_EQ(0, routes(fabric, "switch,destination,port\ns,h1,SWP7\ns,h2,swp1\n"));
	EXPECT_EQ(7, way_to(fabric, "s", "h1"));
	EXPECT_EQ(9, way_to(fabric, "s", "h2"));
	ASSERT_EQ(0, routes(fabric, "switch,destination,port\ns,h1,Ethernet7\n"));
	ASSERT_NE(0, fabric->warnings.count);
	EXPECT_STREQ("f:2: no cable is at port \"Ethernet7\" of \"s\"",
		     fabric->warnings.items[fabric->warnings.count - 1]);
}

TEST_F(files, a_snapshot_keeps_the_lmc_of_a_port_that_has_no_lid_yet)
{
	ASSERT_EQ(0, topology(&self->fabric, "Ca 1 \"H-1\" # \"h\" port 0 lid 0 lmc 3\n"));
	EXPECT_EQ(3, fabric_port(&self->fabric, 1)->lmc);
	EXPECT_TRUE(fabric_survives_storing(&self->fabric));
}

TEST_F(files, the_first_snapshot_format_opens_and_damage_is_noticed)
{
	const char *path = "tests/samples/format-1.fabric";
	struct fabric *fabric = &self->fabric;
	const struct port_counters *counters;
	int fd = memfd_create("damaged", 0);
	FILE *file = fopen(path, "r");
	uint8_t bytes[4096];
	size_t size = fread(bytes, 1, sizeof(bytes), file);

	fclose(file);
	ASSERT_EQ(0, snapshot_load(path, SNAPSHOT_NEWEST, fabric, &error));
	sample(&self->other, NULL, SAMPLE("opensm.fdbs"));
	ASSERT_EQ(0, fabric_read_routes(&self->other, SAMPLE("opensm.mcfdbs"), &error));
	EXPECT_TRUE(fabrics_equal(fabric, &self->other));
	EXPECT_EQ(9, fabric->counters[rig_port(fabric, "leaf0:10")].values[COUNTER_SYMBOL_ERRORS]);
	counters = &fabric->counters[rig_port(fabric, "leaf1:2")];
	EXPECT_EQ(1 << COUNTER_LINK_DOWNS, counters->saturated);
	EXPECT_EQ(0, fabric->counters[rig_port(fabric, "node2:1")].known);
	for (size_t i = 0; i < 2 * size; i++) {
		bytes[i % size] ^= i < size;
		ASSERT_EQ(size, pwrite(fd, bytes, size, 0));
		ASSERT_EQ(0, ftruncate(fd, i < size ? size : i - size) || lseek(fd, 0, SEEK_SET));
		bytes[i % size] ^= i < size;
		fabric_free(fabric);
		ASSERT_EQ(-EBADMSG, snapshot_read(fd, "f", fabric, &error));
	}
	close(fd);
}

TEST_HARNESS_MAIN
