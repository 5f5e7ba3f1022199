// SPDX-License-Identifier: MIT
/* What each source sees on this node, and what follows for the node as a whole. */
#include <string.h>

#include "ctl/doctor.h"

static const struct source_sight {
	enum doctor_source source;
	const char *name;
	const char *sees;
} sights[] = {
	{ DOCTOR_MODULE, "module", "each queue pair's owner, far end and state; port events" },
	{ DOCTOR_BPF, "bpf", "each queue pair's owner, far end and state" },
	{ DOCTOR_PROCESSES, "processes", "the moment at which a process or a job's cgroup ends" },
	{ DOCTOR_ATTACH, "attach",
	  "the messages and failed completions of processes named to \"vernierctl attach\"" },
	{ DOCTOR_COUNTERS, "counters",
	  "each port's traffic, errors and congestion, for all jobs together; queue-pair states" },
	{ DOCTOR_LIBRARY, "library",
	  "every MPI, OpenSHMEM and verbs call of processes that have libvernier loaded" },
};

struct outlook {
	const char *state; /* the daemon's word; without one, "ready" stands for "active" */
	const char *reason;
};

static const char *blocker(const struct doctor *doctor, enum doctor_source source)
{
	for (size_t i = 0; i < doctor->findings.count; i++)
		if (doctor->findings.items[i].blocks & source)
			return doctor->findings.items[i].message;
	return NULL;
}

static struct outlook outlook_of(const struct doctor *doctor, const struct source_sight *sight)
{
	struct json_object *source;

	for (size_t i = 0; (source = status_item(doctor->status, "sources", i)); i++)
		if (!strcmp(status_text(source, "name"), sight->name))
			return (struct outlook){ status_text(source, "state"),
						 status_text(source, "reason") };
	if (doctor->status)
		return (struct outlook){ "unknown", "the daemon does not report it" };
	if (!(doctor->wanted & sight->source))
		return (struct outlook){ "off", "turned off in the configuration" };
	if (sight->source == DOCTOR_BPF && doctor->config.bpf == CONFIG_AUTO &&
	    (doctor->wanted & DOCTOR_MODULE) && !blocker(doctor, DOCTOR_MODULE))
		return (struct outlook){ "standby", "the module does its work" };
	if (blocker(doctor, sight->source))
		return (struct outlook){ "unavailable", blocker(doctor, sight->source) };
	return (struct outlook){ "ready", NULL };
}

/* Returns whether the source works. */
static bool print_sight(const struct doctor *doctor, const struct source_sight *sight,
			struct printer *printer)
{
	struct outlook outlook = outlook_of(doctor, sight);
	bool works = !strcmp(outlook.state, "active") || !strcmp(outlook.state, "ready");
	bool kernel = sight->source & (DOCTOR_MODULE | DOCTOR_BPF);
	char sees[VALUE_TEXT_SIZE];

	snprintf(sees, sizeof(sees), "%s%s%s", sight->sees,
		 kernel && doctor->soft_roce && doctor->config.soft_roce ?
			 "; every message on soft-RoCE" :
			 "",
		 kernel && doctor->config.kernel_users ? "; the messages of kernel users" : "");
	print_object(printer, "", NULL);
	print_field(printer, "name", NULL, value_text(sight->name));
	print_field(printer, "state", NULL, value_text(outlook.state));
	print_field(printer, "reason", NULL, value_text(outlook.reason));
	print_field(printer, "sees", NULL, value_if(works, value_text(sees)));
	print_line(printer, works ? STYLE_GOOD : STYLE_PLAIN, "  %-10s %s", sight->name,
		   outlook.state);
	if (works || *outlook.reason)
		print_line(printer, STYLE_PLAIN, "             %s%s", works ? "sees " : "",
			   works ? sees : outlook.reason);
	print_end(printer);
	return works;
}

static void print_blind_spots(const struct doctor *doctor, unsigned int working,
			      struct printer *printer)
{
	bool kernel = working & (DOCTOR_MODULE | DOCTOR_BPF), attach = working & DOCTOR_ATTACH;
	const struct {
		bool applies;
		const char *text;
	} spots[] = {
		{ doctor->hardware && attach,
		  "Users' messages and completion errors on a real adapter, until \"vernierctl "
		  "attach PID\" or with libvernier: a process posts straight to the hardware, unseen by the kernel." },
		{ doctor->hardware && !attach,
		  "Users' messages and completion errors on a real adapter: the kernel never "
		  "sees them, and \"attach\" is not available." },
		{ doctor->hardware,
		  "Queue pairs that bypass the verbs layer, as UCX's do through DEVX on mlx5." },
		{ doctor->soft_roce && !(kernel && doctor->config.soft_roce),
		  "Messages on soft-RoCE, unless attached: they need the module or bpf, and "
		  "\"soft_roce = on\"." },
		{ !(kernel && doctor->config.kernel_users),
		  "Messages of kernel users (NVMe-oF, NFS, Lustre): they need the module or bpf, "
		  "and \"kernel_users = on\"." },
		{ !kernel, "Far ends' addresses, and queue pairs that live only briefly." },
		{ !(working & DOCTOR_PROCESSES),
		  "The exact end of a job: it is found by polling." },
		{ !(working & DOCTOR_LIBRARY),
		  "What libvernier counts: its processes write their own dumps, and are not seen live." },
		{ !(working & DOCTOR_COUNTERS), "Ports' traffic, error and congestion counters." },
	};

	print_list(printer, "not_seen", "Not seen");
	for (size_t i = 0; i < ARRAY_SIZE(spots); i++) {
		if (!spots[i].applies)
			continue;
		print_field(printer, "", NULL, value_text(spots[i].text));
		print_line(printer, STYLE_PLAIN, "  %s", spots[i].text);
	}
	print_end(printer);
}

void doctor_print_sources(const struct doctor *doctor, struct printer *printer)
{
	unsigned int working = 0;

	print_list(printer, "sources",
		   doctor->status ? "Sources" : "Sources, once the daemon runs");
	for (size_t i = 0; i < ARRAY_SIZE(sights); i++)
		if (print_sight(doctor, &sights[i], printer))
			working |= sights[i].source;
	print_end(printer);
	print_blind_spots(doctor, working, printer);
}
