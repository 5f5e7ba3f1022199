// SPDX-License-Identifier: MIT
/* Checks of what the daemon offers: whether anything at all, its metrics, evidence and probes. */
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "core/secret.h"
#include "ctl/doctor.h"
#include "segment/switch.h"

#define MEND_SECRET "copy the cluster's file there, readable by root alone"

static bool address_is_local(const char *address)
{
	return !strncmp(address, "127.", 4) || !strcmp(address, "::1");
}

/* A running daemon has read them already, and a user cannot. */
static void check_secrets(struct doctor *doctor)
{
	struct secrets secrets;
	struct error error;
	int status = secrets_read(&secrets, &doctor->config, &error);

	explicit_bzero(&secrets, sizeof(secrets));
	if (status && status != -EACCES)
		doctor_problem(doctor, 0, MEND_SECRET, "%s", error.text);
}

void check_switch(struct doctor *doctor)
{
	char marker[PATH_MAX];

	if (switch_is_off(marker))
		doctor_problem(doctor,
			       DOCTOR_MODULE | DOCTOR_ALL_BPF | DOCTOR_COUNTERS | DOCTOR_LIBRARY,
			       "run \"vernierctl enable\"",
			       "Vernier is disabled on this node, by %s", marker);
}

void check_metrics(struct doctor *doctor)
{
	const struct config_metrics *config = &doctor->config.metrics;
	bool local = address_is_local(config->address);

	if (!config->enabled)
		return;
	if (!*config->token_file)
		doctor_note(doctor, "set \"token_file\" in [metrics]",
			    "%s can read every job's metrics",
			    local ? "each user of this node" : "whoever reaches this node");
	else if (!local && !*config->certificate_file)
		doctor_note(doctor, "set \"certificate_file\" and \"key_file\" in [metrics]",
			    "the metrics' token crosses the network in the clear");
	else
		doctor_ok(doctor, "metrics are served on %s, with a token", config->address);
}

void check_http(struct doctor *doctor)
{
	const char *address = status_text(doctor->status, "http.address");

	check_secrets(doctor);
	if (!*address)
		return;
	if (status_number(doctor->status, "http.unauthorized"))
		doctor_note(doctor, "give \"diagnose --watch\" this node's token",
			    "requests without the right token: %s",
			    status_text(doctor->status, "http.unauthorized"));
	if (address_is_local(address))
		doctor_note(doctor, "set \"address\" in [http] to that of a management network",
			    "evidence is served on %s, which no other node can reach", address);
	else
		doctor_ok(doctor, "evidence is served on %s port %s", address,
			  status_text(doctor->status, "http.port"));
}

void check_probes(struct doctor *doctor)
{
	struct json_object *probes = status_member(doctor->status, "probes");
	const char *reason = status_text(probes, "reason");

	if (!status_member(probes, "lanes"))
		return;
	if (*reason || !status_number(probes, "lanes"))
		doctor_problem(doctor, 0,
			       "bring the port up, install its libibverbs provider, or leave it "
			       "out with \"exclude_devices\"",
			       "not every port can probe: %s",
			       *reason ? reason : "none is open yet");
	else if (status_number(probes, "rejected"))
		doctor_problem(doctor, 0, "give every node the same \"key_file\"",
			       "probes that were not signed with this node's key: %s",
			       status_text(probes, "rejected"));
	else if (status_number(probes, "unsent") > status_number(probes, "sent"))
		doctor_problem(doctor, 0, "check the routes from this node to the others",
			       "probes that the adapter would not send: %s",
			       status_text(probes, "unsent"));
	else if (!status_number(probes, "paths"))
		doctor_note(doctor, "run \"vernierctl diagnose --watch\" on one node",
			    "probes are ready, and nobody has said whom to probe");
	else if (status_number(probes, "flows") && !status_number(probes, "traced_flows"))
		doctor_note(doctor, "let the switches send ICMP \"time exceeded\"",
			    "no flow could be traced, so each counts for all its shortest paths");
	else
		doctor_ok(doctor, "probing %s paths", status_text(probes, "paths"));
}
