// SPDX-License-Identifier: MIT
/* Checks of what the kernel offers, and of the adapters. */
#include <dirent.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>

#include "ctl/doctor.h"

#define DEVICES "/sys/class/infiniband"
#define CAPABILITY(name) (UINT64_C(1) << (name))

static const struct {
	unsigned int sources;
	uint64_t capabilities;
	uint64_t instead; /* one that does as well */
	const char *words;
} needs[] = {
	{ DOCTOR_MODULE, CAPABILITY(CAP_NET_ADMIN), 0, "CAP_NET_ADMIN, to use the module" },
	{ DOCTOR_ALL_BPF, CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON), CAPABILITY(CAP_SYS_ADMIN),
	  "CAP_BPF and CAP_PERFMON, to load BPF programs" },
	{ DOCTOR_ATTACH, CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_SYS_ADMIN), 0,
	  "CAP_SYS_PTRACE and CAP_SYS_ADMIN, to attach to processes" },
};

void check_privileges(struct doctor *doctor)
{
	const char *who = doctor->status ? "the daemon" : "a daemon started from here";
	struct host_text process = host_read(
		"/proc/%s/status", doctor->status ? status_text(doctor->status, "pid") : "self");
	const char *field = strstr(process.text, "\nCapEff:");
	size_t before = doctor->findings.count;
	uint64_t held;

	if (!field) {
		doctor_unknown(doctor, "/proc does not show the capabilities of %s", who);
		return;
	}
	held = strtoull(field + strlen("\nCapEff:"), NULL, 16);
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if ((doctor->wanted & needs[i].sources) && (needs[i].capabilities & ~held) &&
		    !(needs[i].instead & held))
			doctor_problem(doctor, needs[i].sources,
				       "start it as root, outside any container", "%s lacks %s",
				       who, needs[i].words);
	if (doctor->findings.count == before)
		doctor_ok(doctor, "%s has the capabilities that its sources need", who);
}

void check_lockdown(struct doctor *doctor)
{
	struct host_text lockdown = host_read("/sys/kernel/security/lockdown");

	if (strstr(lockdown.text, "[confidentiality]"))
		doctor_problem(
			doctor, DOCTOR_MODULE | DOCTOR_ALL_BPF, "boot with lockdown=integrity",
			"lockdown=confidentiality forbids kprobes, and BPF reading the kernel");
	else if (strstr(lockdown.text, "[integrity]"))
		doctor_ok(doctor, "lockdown=integrity allows probes, and signed modules");
	else if (strstr(lockdown.text, "[none]"))
		doctor_ok(doctor, "the kernel is not locked down");
}

void check_btf(struct doctor *doctor)
{
	/* With bpf = auto, a working module leaves that source nothing to do. */
	bool verbs_needed = doctor->config.bpf == CONFIG_ON ||
			    (doctor->config.bpf == CONFIG_AUTO &&
			     !((doctor->wanted & DOCTOR_MODULE) && host_has(HOST_MODULE_LOADED)));

	if (!host_has("/sys/kernel/btf/vmlinux"))
		doctor_problem(doctor, DOCTOR_ALL_BPF,
			       "use a kernel built with CONFIG_DEBUG_INFO_BTF",
			       "the kernel has no BTF, without which no BPF program loads");
	else if (verbs_needed && host_has("/sys/module/ib_core/initstate") &&
		 !host_has("/sys/kernel/btf/ib_core"))
		doctor_problem(
			doctor, DOCTOR_BPF,
			"build the RDMA stack with CONFIG_DEBUG_INFO_BTF_MODULES, or use the module",
			"ib_core has no BTF, so BPF cannot hook the kernel's verbs");
	else
		doctor_ok(doctor, "the kernel has BTF");
}

void check_uprobes(struct doctor *doctor)
{
	if (host_has("/sys/bus/event_source/devices/uprobe/type"))
		doctor_ok(doctor, "the kernel has uprobes");
	else
		doctor_problem(doctor, DOCTOR_ATTACH,
			       "use a kernel built with CONFIG_UPROBE_EVENTS",
			       "the kernel has no uprobes, so \"attach\" cannot work");
}

void check_cgroups(struct doctor *doctor)
{
	if (host_has("/sys/fs/cgroup/cgroup.controllers"))
		doctor_ok(doctor, "cgroup v2");
	else if (host_has("/sys/fs/cgroup/freezer") || host_has("/sys/fs/cgroup/cpuset") ||
		 host_has("/sys/fs/cgroup/memory") || host_has("/sys/fs/cgroup/unified"))
		doctor_note(doctor, "boot with systemd.unified_cgroup_hierarchy=1",
			    "cgroup v1: a process that ends before the daemon has looked at it "
			    "may not be matched to its job");
	else
		doctor_problem(doctor, 0, "mount cgroup2 on /sys/fs/cgroup",
			       "no cgroups are mounted, so jobs are known only by process tree "
			       "and environment, which a user can forge");
}

/* Call @visit for each name in @directory, in order. Returns how many it accepted, or an errno. */
static int directory_visit(struct doctor *doctor, struct host_text directory, const char *device,
			   bool (*visit)(struct doctor *, const char *device, const char *name))
{
	struct dirent **entries;
	int count = scandir(directory.text, &entries, NULL, versionsort), accepted = 0;

	if (count < 0)
		return errno == ENOENT ? 0 : -errno;
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			accepted += visit(doctor, device, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return accepted;
}

static bool check_port(struct doctor *doctor, const char *device, const char *port)
{
	struct host_text state = host_read(DEVICES "/%s/ports/%s/state", device, port);
	struct host_text link = host_read(DEVICES "/%s/ports/%s/phys_state", device, port);

	if (strstr(state.text, "ACTIVE"))
		doctor_ok(doctor, "%s port %s is active", device, port);
	else if (strstr(state.text, "INIT") || strstr(state.text, "ARMED"))
		doctor_problem(doctor, 0, "see that a subnet manager runs",
			       "%s port %s has a link, but is not active (%s)", device, port,
			       state.text);
	else if (state.text[0])
		doctor_problem(doctor, 0,
			       "check the cable and the switch's port, or list an unused device "
			       "under \"exclude_devices\" in [daemon]",
			       "%s port %s is down (%s)", device, port,
			       link.text[0] ? link.text : state.text);
	else
		doctor_unknown(doctor, "cannot read the state of %s port %s", device, port);
	return true;
}

static bool check_device(struct doctor *doctor, const char *unused, const char *device)
{
	bool soft_roce;

	/* Before any read: a device may be excluded because reading upsets it. */
	if (!config_wants_device(&doctor->config, device))
		return false;
	/* Only software drivers have a parent; the other one, siw, is no channel adapter. */
	soft_roce = host_read(DEVICES "/%s/parent", device).text[0] &&
		    host_read(DEVICES "/%s/node_type", device).text[0] == '1';
	doctor->soft_roce |= soft_roce;
	doctor->hardware |= !soft_roce;
	if (directory_visit(doctor, host_path(DEVICES "/%s/ports", device), device, check_port) <=
	    0)
		doctor_unknown(doctor, "cannot list the ports of %s", device);
	return true;
}

static bool any_device(struct doctor *doctor, const char *unused, const char *device)
{
	return true;
}

void check_devices(struct doctor *doctor)
{
	int watched = directory_visit(doctor, host_path(DEVICES), NULL, check_device);

	if (watched < 0)
		doctor_unknown(doctor, "cannot list " DEVICES ": %s", strerror(-watched));
	else if (!watched && directory_visit(doctor, host_path(DEVICES), NULL, any_device) > 0)
		doctor_problem(doctor, 0, "correct \"devices\" or \"exclude_devices\" in [daemon]",
			       "the configuration leaves out every RDMA device of this node");
	else if (!watched)
		doctor_problem(
			doctor, 0,
			"load the adapter's driver; the daemon picks a device up when it appears",
			"this node has no RDMA device");
}
