// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/stat.h>

#include "core/attribute.h"
#include "unit/support/fake_node_fixture.h"

static uint32_t root_of(uint32_t pid)
{
	return fake_identify(pid).anchor.pid;
}

static void add_login(void)
{
	FAKE_PROCESS(.pid = 1, .name = "systemd", .root = true);
	FAKE_PROCESS(.pid = 5, .parent = 1, .name = "sshd");
	FAKE_PROCESS(.pid = 6, .parent = 5, .name = "bash", .leads_terminal = true);
}

TEST_F(node, ranks_under_a_launcher_are_one_job)
{
	static const char *const names[] = {
		"mpirun", "mpirun.openmpi",  "mpiexec.hydra", "orted",	    "prterun",
		"prted",  "hydra_pmi_proxy", "torchrun",      "pt_elastic",
	};

	add_login();
	FAKE_PROCESS(.pid = 11, .parent = 10);
	FAKE_PROCESS(.pid = 12, .parent = 10, .name = "bash");
	FAKE_PROCESS(.pid = 13, .parent = 12, .name = "wrap.sh");
	FAKE_PROCESS(.pid = 14, .parent = 13);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		FAKE_PROCESS(.pid = 10, .parent = 6, .name = names[i]);
		EXPECT_EQ(10, root_of(11));
		EXPECT_STREQ(fake_identify(11).job, fake_identify(14).job);
		EXPECT_STREQ(names[i], fake_identify(14).job_name);
	}
}

TEST_F(node, the_outermost_launcher_is_the_root)
{
	FAKE_PROCESS(.pid = 10, .name = "mpiexec");
	FAKE_PROCESS(.pid = 11, .parent = 10, .name = "hydra_pmi_proxy");
	FAKE_PROCESS(.pid = 12, .parent = 11);
	EXPECT_EQ(10, root_of(12));
}

TEST_F(node, python_is_a_launcher_by_what_it_runs)
{
	FAKE_PROCESS(.pid = 11, .parent = 10, .name = "python3", .arguments = "python3|train.py");
	FAKE_PROCESS(.pid = 10, .name = "python3", .arguments = "python3|-m|torch.distributed.run");
	EXPECT_EQ(10, root_of(11));
	FAKE_PROCESS(.pid = 10, .name = "python3", .arguments = "python3|sweep.py");
	EXPECT_EQ(11, root_of(11));
	FAKE_PROCESS(.pid = 11, .parent = 10, .name = "python3",
		     .arguments =
			     "python3|-c|from multiprocessing.spawn import spawn_main; spawn_main()");
	EXPECT_EQ(10, root_of(11));
}

TEST_F(node, forked_workers_belong_to_their_program_and_not_to_an_adopter)
{
	add_login();
	FAKE_PROCESS(.pid = 10, .parent = 6, .stack = 77);
	FAKE_PROCESS(.pid = 11, .parent = 10, .name = "worker", .forked = true, .stack = 77);
	FAKE_PROCESS(.pid = 12, .parent = 11, .forked = true, .stack = 77);
	FAKE_PROCESS(.pid = 13, .parent = 10, .forked = true, .stack = 88);
	EXPECT_EQ(10, root_of(12));
	EXPECT_EQ(13, root_of(13));
}

TEST_F(node, two_programs_of_one_script_are_two_jobs)
{
	add_login();
	FAKE_PROCESS(.pid = 10, .parent = 6, .name = "run.sh");
	FAKE_PROCESS(.pid = 11, .parent = 10, .start_ticks = 50);
	FAKE_PROCESS(.pid = 12, .parent = 10, .start_ticks = 50);
	EXPECT_EQ(11, root_of(11));
	EXPECT_STRNE(fake_identify(11).job, fake_identify(12).job);
}

TEST_F(node, nothing_climbs_past_a_session_a_user_or_init)
{
	static const struct fake_process boundaries[] = {
		{ 11, 10, "bash", .leads_terminal = true },
		{ 11, 10, "sshd" },
		{ 11, 10, "sshd-session" },
		{ 11, 10, "tmux: server" },
		{ 11, 10, "systemd" },
		{ 11, 10, "app", .root = true },
		{ 11, 10, "app", .start_ticks = 99 },
	};

	FAKE_PROCESS(.pid = 10, .name = "mpirun");
	FAKE_PROCESS(.pid = 12, .parent = 11, .forked = true);
	for (size_t i = 0; i < ARRAY_SIZE(boundaries); i++) {
		fake_process_add(&boundaries[i]);
		EXPECT_EQ(12, root_of(12));
	}
	FAKE_PROCESS(.pid = 1, .name = "mpirun");
	FAKE_PROCESS(.pid = 12, .parent = 1, .forked = true);
	EXPECT_EQ(12, root_of(12));
}

TEST_F(node, an_id_is_fixed_by_boot_pid_and_start)
{
	struct vernier_event event = { .pid = 4242, .process_start_ns = 4242 * FAKE_TICK_NS + 999 };
	struct identity first, gone;

	FAKE_PROCESS(.pid = 4242);
	first = fake_identify(4242);
	/* A job that outlives an upgrade of the daemon must keep its id. */
	EXPECT_STREQ("p4242-2cktec", first.job);
	FAKE_PROCESS(.pid = 4242, .start_ticks = 4243);
	EXPECT_STRNE(first.job, fake_identify(4242).job);
	identity_resolve(self->root, &event, &gone);
	EXPECT_STREQ(first.job, gone.job);
	FAKE_PROCESS(.pid = 4242);
	fake_node_write("another boot", "proc/sys/kernel/random/boot_id");
	EXPECT_STRNE(first.job, fake_identify(4242).job);
}

TEST_F(node, a_later_process_with_the_pid_is_not_the_owner)
{
	struct vernier_event events[] = {
		{ .pid = 100, .uid = 5, .process_start_ns = 3 * FAKE_TICK_NS },
		{ .pid = 100, .uid = 5, .time_ns = clock_ns(CLOCK_MONOTONIC) },
	};
	struct identity identity;

	FAKE_PROCESS(.pid = 100, .start_ticks = clock_ns(CLOCK_BOOTTIME) / FAKE_TICK_NS + 10000,
		     .cgroups = "0::/slurmstepd.scope/job_1", .environment = "RANK=1");
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		identity_resolve(self->root, &events[i], &identity);
		EXPECT_STREQ("process", identity.scheduler);
		EXPECT_EQ(5, identity.uid);
		EXPECT_FALSE(identity.rank_known);
		EXPECT_FALSE(job_anchor_alive(self->root, &identity.anchor));
	}
}

TEST_F(node, an_unknown_owner_is_for_root_alone)
{
	EXPECT_EQ(0, fake_identify(100).uid);
	EXPECT_EQ(0, fake_identify(0).uid);
	EXPECT_STREQ("process", fake_identify(0).scheduler);
}

TEST_F(node, a_thread_stands_for_its_process)
{
	FAKE_PROCESS(.pid = 100, .name = "lmp");
	fake_node_write("Name:\tio\nTgid:\t100\nPid:\t105\nUid:\t1000\t0", "proc/105/status");
	EXPECT_EQ(100, fake_identify(105).pid);
	EXPECT_STREQ("lmp", fake_identify(105).name);
	EXPECT_STREQ(fake_identify(100).job, fake_identify(105).job);
}

TEST_F(node, a_process_lives_until_its_last_thread_ends)
{
	struct job_anchor anchor;

	FAKE_PROCESS(.pid = 100);
	anchor = fake_identify(100).anchor;
	FAKE_PROCESS(.pid = 100, .zombie = true, .other_threads = 1);
	EXPECT_TRUE(job_anchor_alive(self->root, &anchor));
	FAKE_PROCESS(.pid = 100, .zombie = true);
	EXPECT_FALSE(job_anchor_alive(self->root, &anchor));
	fake_node_remove("proc/100");
	EXPECT_FALSE(job_anchor_alive(self->root, &anchor));
}

TEST_F(node, a_name_may_hold_anything)
{
	FAKE_PROCESS(.pid = 100, .parent = 1, .name = "a) Z 9\n\xff\u00e9\033\xe2\x82");
	EXPECT_STREQ("a) Z 9??\u00e9???", fake_identify(100).name);
	EXPECT_EQ(100 * FAKE_TICK_NS, fake_identify(100).start_ns);
}

TEST(text_cut_inside_a_character_stays_valid)
{
	char text[8];

	attribute_copy(text, sizeof(text), "abcde\u20ac", SIZE_MAX);
	EXPECT_STREQ("abcde??", text);
}

TEST_F(node, rank_variables_count_in_their_order)
{
	const char *rest = "RANK=0|OMPI_COMM_WORLD_RANK=1|PMIX_RANK=2|PMI_RANK=3|FLUX_TASK_RANK=4|"
			   "SLURM_PROCID=5|LOCAL_RANK=6";

	for (uint32_t rank = 0; rank < 6; rank++, rest = strchr(rest, '|') + 1) {
		FAKE_PROCESS(.pid = 100, .environment = rest);
		EXPECT_TRUE(fake_identify(100).rank_known);
		EXPECT_EQ(rank, fake_identify(100).rank);
	}
	FAKE_PROCESS(.pid = 100, .environment = "LOCAL_RANK=6|RANK=-1|PMI_RANK=3x|PMIX_RANK=|"
						"SLURM_PROCID=4294967296|PMIX_NAMESPACE=n");
	EXPECT_FALSE(fake_identify(100).rank_known);
	EXPECT_STREQ("", fake_identify(100).world);
}

TEST_F(node, world_and_size_come_from_the_launcher_that_gave_the_rank)
{
	static const struct {
		const char *environment, *world;
		uint32_t size;
	} rows[] = {
		{ "OMPI_COMM_WORLD_RANK=1|OMPI_COMM_WORLD_SIZE=8|PMIX_NAMESPACE=prterun-n1-77@1|"
		  "SLURM_PROCID=1|SLURM_NTASKS=2",
		  "pmix:prterun-n1-77@1", 8 },
		{ "OMPI_COMM_WORLD_RANK=1|OMPI_MCA_ess_base_jobid=99", "ompi:99", 0 },
		{ "RANK=5|WORLD_SIZE=16|MASTER_ADDR=n1|MASTER_PORT=29500|TORCHELASTIC_RUN_ID=r|"
		  "TORCHELASTIC_RESTART_COUNT=2|SLURM_PROCID=0|SLURM_NTASKS=2",
		  "torch:n1:29500/r/2", 16 },
		{ "RANK=5|PMIX_RANK=5|PMIX_NAMESPACE=n|SLURM_PROCID=5|SLURM_STEP_NUM_TASKS=6",
		  "pmix:n", 6 },
		{ "PMI_RANK=1|PMI_SIZE=4|PMI_KVSNAME=kvs_7_0", "pmi:kvs_7_0", 4 },
		{ "PMI_RANK=1|PALS_APID=ab-cd", "pals:ab-cd", 0 },
		{ "PMI_RANK=1|PMI_SIZE=4|FLUX_TASK_RANK=1|FLUX_JOB_ID=fA", "flux:fA", 4 },
		{ "PMI_RANK=3|SLURM_PROCID=0|SLURM_NTASKS=9", "slurm:4711.2", 0 },
		{ "SLURM_PROCID=3|SLURM_NTASKS=9|SLURM_STEP_NUM_TASKS=4|SLURM_STEP_ID=8",
		  "slurm:4711.2", 4 },
		{ "SLURM_PROCID=3|SLURM_NTASKS=3", "slurm:4711.2", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		FAKE_PROCESS(.pid = 100, .cgroups = "0::/slurmstepd.scope/job_4711/step_2",
			     .environment = rows[i].environment);
		EXPECT_STREQ(rows[i].world, fake_identify(100).world);
		EXPECT_EQ(rows[i].size, fake_identify(100).world_size);
	}
}

TEST_F(node, hydra_is_told_apart_by_its_control_port)
{
	FAKE_PROCESS(.pid = 11, .parent = 10, .environment = "PMI_RANK=0");
	FAKE_PROCESS(.pid = 10, .name = "hydra_pmi_proxy",
		     .arguments = "/bin/hydra_pmi_proxy|--control-port|n1:40123|--proxy-id|3");
	EXPECT_STREQ("hydra:n1:40123", fake_identify(11).world);
	FAKE_PROCESS(.pid = 10, .name = "hydra_pmi_proxy", .arguments = "proxy|--control-port");
	EXPECT_STREQ("", fake_identify(11).world);
}

TEST_F(node, long_worlds_stay_apart_and_a_huge_environment_is_read_to_its_end)
{
	static char environment[2 << 20];

	for (int i = 0; i < 2; i++) {
		snprintf(environment, sizeof(environment),
			 "PAD=%0*d|PMIX_NAMESPACE=%0300d|PMIX_RANK=7", 2000000, 0, i);
		FAKE_PROCESS(.pid = 100 + i, .environment = environment);
	}
	EXPECT_EQ(7, fake_identify(100).rank);
	EXPECT_STRNE(fake_identify(100).world, fake_identify(101).world);
}

/* Opening a pipe that has no writer hangs as reading locked memory does. */
TEST_F(node, hung_processes_cost_their_own_user_its_ranks_and_nobody_a_job)
{
	for (uint32_t pid = 100; pid < 200; pid++) {
		FAKE_PROCESS(.pid = pid, .cgroups = "0::/slurmstepd.scope/job_4711");
		ASSERT_EQ(0, unlink(fake_node_path("proc/%u/environ", pid)));
		ASSERT_EQ(0, mkfifo(fake_node_path("proc/%u/environ", pid), 0600));
		EXPECT_STREQ("4711", fake_identify(pid).job);
	}
	FAKE_PROCESS(.pid = 200, .root = true, .environment = "RANK=1");
	FAKE_PROCESS(.pid = 201, .environment = "RANK=1");
	EXPECT_TRUE(fake_identify(200).rank_known);
	EXPECT_FALSE(fake_identify(201).rank_known);

	close(open(fake_node_path("proc/100/environ"), O_WRONLY));
	while (!fake_identify(201).rank_known)
		usleep(1000);
}

TEST_HARNESS_MAIN
