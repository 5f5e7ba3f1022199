// SPDX-License-Identifier: MIT
/* Names that every host of a launch must agree on, and a process's view of itself. */
#include "unit/support/fake_node_fixture.h"

#define WIDE "OMPI_COMM_WORLD_RANK=0|OMPI_COMM_WORLD_SIZE=4|OMPI_COMM_WORLD_LOCAL_SIZE=2|"
#define KEY "|OMPI_MCA_orte_precondition_transports="
#define HYDRA "PMI_RANK=0|PMI_SIZE=4|MPI_LOCALNRANKS=2"

/* A rank below a launcher's daemon of its own, as on another host each time. */
static struct identity rank_identify(const char *proxy_arguments, const char *environment)
{
	static uint32_t pid = 100;

	pid += 2;
	FAKE_PROCESS(.pid = pid, .name = proxy_arguments ? "hydra_pmi_proxy" : "orted",
		     .arguments = proxy_arguments);
	FAKE_PROCESS(.pid = pid + 1, .parent = pid, .environment = environment);
	return fake_identify(pid + 1);
}

TEST_F(node, a_launch_on_many_hosts_is_one_job_and_another_launch_is_not)
{
	static const struct {
		const char *arguments, *environment;
	} launches[] = {
		{ NULL, WIDE "PMIX_NAMESPACE=65537" KEY "1a-2b" },
		{ NULL, WIDE "PMIX_NAMESPACE=65537" KEY "1a-2c" },
		{ NULL, WIDE "PMIX_NAMESPACE=prterun-n1-77@1" },
		{ NULL, WIDE "PMIX_NAMESPACE=prterun-n1-78@1" },
		{ "proxy|--control-port|n1:40123|--pgid|0", HYDRA },
		{ "proxy|--control-port|n1:40125|--pgid|0", HYDRA },
		{ NULL, "SLURM_JOB_ID=7|SLURM_STEP_ID=0|SLURM_PROCID=1|SLURM_STEP_NUM_TASKS=2" },
	};
	char jobs[ARRAY_SIZE(launches)][IDENTITY_ID_SIZE];
	char worlds[ARRAY_SIZE(launches)][IDENTITY_ID_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(launches); i++) {
		struct identity first =
			rank_identify(launches[i].arguments, launches[i].environment);
		struct identity second =
			rank_identify(launches[i].arguments, launches[i].environment);

		memcpy(jobs[i], first.job, sizeof(first.job));
		memcpy(worlds[i], first.world, sizeof(first.world));
		EXPECT_STREQ(first.job, second.job);
		EXPECT_STREQ(first.world, second.world);
		EXPECT_EQ(NULL, strstr(second.world, "1a-2"));
		for (size_t k = 0; k < i; k++) {
			EXPECT_STRNE(jobs[k], second.job);
			EXPECT_STRNE(worlds[k], second.world);
		}
	}
}

TEST_F(node, what_a_launch_spawns_is_another_world_of_its_job)
{
	const struct identity pairs[][2] = {
		{ rank_identify("proxy|--control-port|n1:9|--pgid|0", HYDRA),
		  rank_identify("proxy|--control-port|n1:9|--pgid|1", HYDRA) },
		{ rank_identify("proxy|--control-port|n1:9|--pgid|0", HYDRA),
		  rank_identify("proxy|--control-port|n1:9|--pgid|0", HYDRA "|PMI_SPAWNED=1") },
		{ rank_identify(NULL, WIDE "PMIX_NAMESPACE=prterun-n1-77@1"),
		  rank_identify(NULL, WIDE "PMIX_NAMESPACE=prterun-n1-77@2") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		EXPECT_STREQ(pairs[i][0].job, pairs[i][1].job);
		EXPECT_STRNE(pairs[i][0].world, pairs[i][1].world);
	}
}

TEST_F(node, a_given_name_holds_without_a_scheduler_and_cannot_be_a_schedulers)
{
	EXPECT_STREQ("p12-abc123",
		     rank_identify(NULL, WIDE "PMIX_NAMESPACE=n|VERNIER_JOB=p12-abc123").job);
	EXPECT_EQ('p', rank_identify(NULL, "VERNIER_JOB=4711").job[0]);
	EXPECT_EQ(NULL, strchr(rank_identify(NULL, "VERNIER_JOB=p12-abc/..").job, '/'));
	FAKE_PROCESS(.pid = 50, .cgroups = "0::/slurmstepd.scope/job_4711/step_2",
		     .environment = WIDE "PMIX_NAMESPACE=n|VERNIER_JOB=p12-abc123");
	EXPECT_STREQ("4711", fake_identify(50).job);
}

TEST(a_process_names_itself_as_the_daemon_would_whatever_it_has_set_since)
{
	struct identity own, seen;

	ASSERT_EQ(0, setenv("RANK", "123456", 1));
	identity_of_self(&own);
	identity_resolve("", &(struct vernier_event){ .pid = getpid() }, &seen);
	EXPECT_EQ(getpid(), own.pid);
	EXPECT_NE(123456, own.rank);
	EXPECT_EQ(seen.start_ns, own.start_ns);
	EXPECT_STREQ(seen.name, own.name);
	EXPECT_STREQ(seen.job, own.job);
	EXPECT_STREQ(seen.world, own.world);
}

TEST_HARNESS_MAIN
