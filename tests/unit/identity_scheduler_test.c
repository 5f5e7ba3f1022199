// SPDX-License-Identifier: MIT
#include <sys/stat.h>

#include "unit/support/fake_node_fixture.h"

#define SCOPE "/system.slice/slurmstepd.scope"
#define TASK "0::" SCOPE "/job_4711/step_3/user/task_0"
#define SLUID_JOB SCOPE "/sEKNKTV3WPV500"
#define SLUID_TASK "0::" SLUID_JOB "/step_0/user/task_0"
#define POD "0a1b2c3d-1111-2222-3333-444455556666"
#define POD_UNIT "pod0a1b2c3d_1111_2222_3333_444455556666.slice"
#define USER_TREE "/user.slice/user-1000.slice/user@1000.service"

static const struct {
	const char *hierarchy, *job_path, *below, *scheduler, *job, *step, *alias;
} layouts[] = {
	{ "freezer", "/slurm/uid_1000/job_17", "/step_2", "slurm", "17", "2", "" },
	{ "cpu,cpuacct", "/slurm_n01/uid_1000/job_17", "/step_batch/task_0", "slurm", "17", "batch",
	  "" },
	{ "cpuset", "/slurm/uid_1000/job_17", "", "slurm", "17", "", "" },
	{ "", SCOPE "/job_18", "/step_0/user/task_7", "slurm", "18", "0", "" },
	{ "", SCOPE "/job_18", "/step_extern/user/task_special", "slurm", "18", "extern", "" },
	{ "", "/hpc.slice/n01_slurmstepd.scope/job_18", "/step_interactive/user/task_0", "slurm",
	  "18", "interactive", "" },
	{ "", SLUID_JOB, "/step_1/user/task_0", "slurm", "sEKNKTV3WPV500", "1", "" },
	{ "", SCOPE "/job_19", "/step_0/user/task_0/slurmstepd.scope/job_18", "slurm", "19", "0",
	  "" },
	{ "", "/kubepods/pod" POD "/c0" SCOPE "/job_20", "/step_0", "slurm", "20", "0", "" },
	{ "memory", "/pbs_jobs.service/jobid/123.head", "", "pbs", "123.head", "", "123" },
	{ "memory", "/pbs_jobs.service/jobid/123[4].head.org", "/x", "pbs", "123[4].head.org", "",
	  "123[4]" },
	{ "", "/pbs_jobs.service/jobs/9025.1", "/1", "pbs", "9025.1", "", "9025" },
	{ "memory", "/lsf/main/job.881.4242.1700000000", "", "lsf", "881", "", "" },
	{ "", "/lsf/main/job.881[12].4242.1700000000", "/leaf", "lsf", "881[12]", "", "" },
	{ "", "/lsf/main/job.881[0].4242.1700000000", "", "lsf", "881", "", "" },
	{ "", USER_TREE "/app.slice/imp-shell-12-fTE9HHdZvi3.service", "", "flux", "fTE9HHdZvi3",
	  "", "\u0192TE9HHdZvi3" },
	{ "", USER_TREE "/shell-0-f2x.service", "", "flux", "f2x", "", "\u01922x" },
	{ "pids", "/kubepods/burstable/pod" POD, "/0123abcd", "kubernetes", POD, "", "" },
	{ "", "/kubepods/pod" POD, "/0123abcd", "kubernetes", POD, "", "" },
	{ "", "/kubepods.slice/kubepods-" POD_UNIT, "/crio-01.scope", "kubernetes", POD, "", "" },
	{ "", "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-" POD_UNIT,
	  "/cri-containerd-01.scope", "kubernetes", POD, "", "" },
	{ "", "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-" POD_UNIT, "/c",
	  "kubernetes", POD, "", "" },
};

TEST_F(node, each_layout_names_its_job_and_anchor)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		const char *hierarchy = layouts[i].hierarchy;
		struct identity identity;
		char lines[512];

		snprintf(lines, sizeof(lines), "9:blkio:/\n3:%s:%s%s", hierarchy,
			 layouts[i].job_path, layouts[i].below);
		FAKE_PROCESS(.pid = 100, .cgroups = lines);
		identity = fake_identify(100);
		EXPECT_STREQ(layouts[i].scheduler, identity.scheduler);
		EXPECT_STREQ(layouts[i].job, identity.job);
		EXPECT_STREQ(layouts[i].step, identity.step);
		EXPECT_STREQ(layouts[i].alias, identity.alias);
		EXPECT_STREQ(fake_node_path("sys/fs/cgroup%s%s%s", *hierarchy ? "/" : "", hierarchy,
					    layouts[i].job_path),
			     identity.anchor.cgroup_directory);
		EXPECT_EQ(!*hierarchy, identity.anchor.cgroup_id != 0);
		EXPECT_EQ(FAKE_UID, identity.uid);
	}
}

TEST_F(node, what_only_resembles_a_job_is_none)
{
	static const char *const lines[] = {
		"0::" SCOPE "/system",
		"0::" SCOPE "/job_12x/step_0",
		"0::" SCOPE "/sSHORT/step_0",
		"0::/job_12/step_0",
		"0::/notslurm/uid_1/job_12",
		"0::/kubepods.slice/kubepods-burstable.slice",
		"0::/system.slice/shell-0-fabc.services",
		"0::/.." SCOPE "/job_12",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		FAKE_PROCESS(.pid = 100, .cgroups = lines[i]);
		EXPECT_STREQ("process", fake_identify(100).scheduler);
	}
}

TEST_F(node, a_name_in_a_delegated_tree_is_not_believed)
{
	FAKE_PROCESS(.pid = 100, .cgroups = "0::" USER_TREE SCOPE "/job_4711/step_0");
	FAKE_PROCESS(.pid = 101, .cgroups = "0::" USER_TREE "/imp-shell-0-fabc.service");
	ASSERT_EQ(0, chmod(fake_node_path("sys/fs/cgroup" USER_TREE), 0777));
	EXPECT_STREQ("process", fake_identify(100).scheduler);
	EXPECT_STREQ("flux", fake_identify(101).scheduler);
}

TEST_F(node, a_job_may_own_its_own_cgroup)
{
	FAKE_PROCESS(.pid = 100, .cgroups = TASK);
	ASSERT_EQ(0, chmod(fake_node_path("sys/fs/cgroup" SCOPE "/job_4711"), 0777));
	EXPECT_STREQ("4711", fake_identify(100).job);
}

#define DETAILS \
	"|SLURM_RESTART_COUNT=2|SLURM_JOB_NAME=melt|SLURM_ARRAY_JOB_ID=4700|SLURM_ARRAY_TASK_ID=3"

TEST_F(node, the_environment_adds_to_the_cgroup_and_never_overrules_it)
{
	struct identity honest, forged;

	FAKE_PROCESS(.pid = 100, .cgroups = TASK, .environment = "SLURM_JOB_ID=4711" DETAILS);
	honest = fake_identify(100);
	EXPECT_STREQ("4700_3", honest.alias);
	EXPECT_STREQ("melt", honest.job_name);
	EXPECT_EQ(2, honest.restart);

	FAKE_PROCESS(.pid = 100, .cgroups = TASK,
		     .environment = "PBS_JOBID=7|SLURM_JOB_ID=9" DETAILS);
	forged = fake_identify(100);
	EXPECT_STREQ("4711", forged.job);
	EXPECT_FALSE(forged.alias[0] || forged.job_name[0] || forged.restart);
}

TEST_F(node, a_sluid_takes_its_number_from_slurmstepd_and_then_the_environment)
{
	FAKE_PROCESS(.pid = 100, .cgroups = SLUID_TASK, .environment = "SLURM_JOB_ID=9");
	EXPECT_STREQ("9", fake_identify(100).job);

	fake_node_write("50", "sys/fs/cgroup" SLUID_JOB "/step_extern/slurm/cgroup.procs");
	FAKE_PROCESS(.pid = 50, .name = "slurmstepd", .arguments = "slurmstepd: [666.extern]");
	EXPECT_STREQ("9", fake_identify(100).job);

	FAKE_PROCESS(.pid = 50, .name = "slurmstepd", .root = true,
		     .arguments = "slurmstepd: [4711.extern]");
	EXPECT_STREQ("4711", fake_identify(100).job);
	EXPECT_STREQ("0", fake_identify(100).step);
	EXPECT_STREQ("sEKNKTV3WPV500", fake_identify(100).alias);
}

TEST_F(node, without_cgroups_the_scheduler_must_have_started_the_process)
{
	static const struct {
		const char *starter, *scheduler, *job;
		uint32_t anchor;
	} rows[] = {
		{ "slurmstepd", "slurm", "4711", 10 },
		{ "pbs_mom", "pbs", "7.head", 11 },
		{ "res", "lsf", "881[2]", 10 },
		{ "flux-shell", "flux", "fAbc", 10 },
	};

	FAKE_PROCESS(.pid = 11, .parent = 10, .name = "bash");
	FAKE_PROCESS(.pid = 12, .parent = 11,
		     .environment = "SLURM_JOB_ID=9|PBS_JOBID=7.head|LSB_JOBID=881|LSB_JOBINDEX=2|"
				    "FLUX_JOB_ID=\u0192Abc");
	EXPECT_STREQ("process", fake_identify(12).scheduler);
	FAKE_PROCESS(.pid = 10, .name = "slurmstepd", .arguments = "slurmstepd: [4711.0]");
	EXPECT_STREQ("process", fake_identify(12).scheduler);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		FAKE_PROCESS(.pid = 10, .name = rows[i].starter, .root = true,
			     .arguments = "slurmstepd: [4711.0]");
		EXPECT_STREQ(rows[i].scheduler, fake_identify(12).scheduler);
		EXPECT_STREQ(rows[i].job, fake_identify(12).job);
		EXPECT_EQ(rows[i].anchor, fake_identify(12).anchor.pid);
	}
}

TEST_F(node, the_cgroup_id_places_a_process_that_is_gone)
{
	struct vernier_event event = { .pid = 100, .uid = 1234, .owner_name = "lmp" };
	struct identity identity;
	struct stat status;

	FAKE_PROCESS(.pid = 100, .cgroups = TASK);
	fake_node_remove("proc/100");
	ASSERT_EQ(0, stat(fake_node_path("sys/fs/cgroup%s", &TASK[3]), &status));
	event.cgroup_id = status.st_ino;
	identity_resolve(self->root, &event, &identity);
	EXPECT_STREQ("4711", identity.job);
	EXPECT_STREQ("3", identity.step);
	EXPECT_STREQ("lmp", identity.name);
	EXPECT_EQ(1234, identity.uid);

	FAKE_PROCESS(.pid = 100, .zombie = true, .cgroups = "0::/");
	identity_resolve(self->root, &event, &identity);
	EXPECT_STREQ("4711", identity.job);

	fake_node_remove("sys/fs/cgroup" SCOPE);
	identity_resolve(self->root, &event, &identity);
	EXPECT_STREQ("process", identity.scheduler);
}

TEST_F(node, a_requeued_job_is_not_the_old_one_alive)
{
	char old[IDENTITY_PATH_SIZE + 8];
	struct job_anchor anchor;

	FAKE_PROCESS(.pid = 100, .cgroups = TASK);
	anchor = fake_identify(100).anchor;
	EXPECT_TRUE(job_anchor_alive(self->root, &anchor));
	/* Moved aside, so that its inode number is not given out again. */
	snprintf(old, sizeof(old), "%s.old", anchor.cgroup_directory);
	ASSERT_EQ(0, rename(anchor.cgroup_directory, old));
	EXPECT_FALSE(job_anchor_alive(self->root, &anchor));
	FAKE_PROCESS(.pid = 100, .cgroups = TASK);
	EXPECT_FALSE(job_anchor_alive(self->root, &anchor));
}

TEST_HARNESS_MAIN
