// SPDX-License-Identifier: MIT
/* vernier-discover RATE [DEVICE[:PORT]]: vernierctl's --live. Writes a snapshot to standard output. */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include "core/text.h"
#include "discover/gate.h"
#include "discover/sweep.h"
#include "fabric/snapshot.h"

#define EXIT_FAILED 2

static int switches_sweep(struct sweep *sweep)
{
	int status = 0;

	for (ibnd_node_t *found = sweep->found->switches; !status && found;
	     found = found->type_next) {
		node_id node = fabric_node_by_guid(sweep->fabric, found->guid);

		status = sweep_unicast(sweep, found, node);
		status = status ?: sweep_multicast(sweep, found, node);
		status = status ?: sweep_counters(sweep, found, node);
	}
	fabric_settle_multicast(sweep->fabric);
	return status;
}

/* Leaves the device's name in @name. */
static int port_choose(char *device, char name[UMAD_CA_NAME_LEN], int *number, struct error *error)
{
	const char *wanted = strsep(&device, ":");
	uint64_t port_number = 0;
	umad_port_t port;
	bool is_ethernet;

	if (device &&
	    (text_parse_number(device, &port_number, NULL) || port_number > FABRIC_MAX_PORTS))
		return error_set(error, -EINVAL, "--device: \"%.32s\" is not a port number",
				 device);
	if (umad_init() || umad_get_port(wanted, (int)port_number, &port))
		return error_set(error, -ENODEV, "found no InfiniBand port%s%.64s; see \"ibstat\"",
				 wanted ? " on " : "", wanted ?: "");
	memcpy(name, port.ca_name, UMAD_CA_NAME_LEN);
	*number = port.portnum;
	is_ethernet = !strcmp(port.link_layer, "Ethernet");
	umad_release_port(&port);
	if (is_ethernet)
		return error_set(error, -ENODEV,
				 "%s is Ethernet; give its cable list as --topology", name);
	return 0;
}

static int fabric_sweep(struct sweep *sweep, char *device)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS };
	ibnd_config_t config = { .max_smps = 1, .flags = IBND_CONFIG_MLX_EPI };
	char name[UMAD_CA_NAME_LEN];
	int number = 0, status = port_choose(device, name, &number, sweep->error);

	if (status)
		return status;
	sweep->fabric->time_ns = clock_ns(CLOCK_REALTIME);
	sweep->found = ibnd_discover_fabric(name, number, NULL, &config);
	if (sweep->found && sweep->found->nodes)
		sweep->port = mad_rpc_open_port(name, number, classes, ARRAY_SIZE(classes));
	if (!sweep->port)
		status = error_set(sweep->error, -EIO,
				   "cannot ask the fabric through %s:%d; that takes the module "
				   "ib_umad and access to /dev/infiniband/umad*",
				   name, number);
	else if (!gate_count())
		status = error_set(
			sweep->error, -ENOTSUP,
			"this libibnetdisc was linked so that its rate cannot be limited");
	status = status ?: sweep_topology(sweep);
	status = status ?: switches_sweep(sweep);
	if (sweep->port)
		mad_rpc_close_port(sweep->port);
	ibnd_destroy_fabric(sweep->found);
	return status;
}

int main(int argc, char **argv)
{
	int output = dup(STDOUT_FILENO), messages = dup(STDERR_FILENO);
	int nowhere = open("/dev/null", O_WRONLY);
	struct fabric fabric;
	struct error error;
	uint64_t rate;
	int status;

	if (argc < 2 || argc > 3 || text_parse_number(argv[1], &rate, NULL) || !rate ||
	    isatty(output)) {
		fputs("vernier-discover is a part of vernierctl; use \"vernierctl fabric show --live\"\n",
		      stderr);
		return EXIT_FAILED;
	}
	/* The libraries print on both, a line for each packet that is lost. */
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	gate_set_rate(rate);
	fabric_init(&fabric);
	status = fabric_sweep(&(struct sweep){ .fabric = &fabric, .error = &error }, argv[2]);
	status = status ?: snapshot_write(&fabric, output, "standard output", &error);
	fabric_free(&fabric);
	if (status)
		dprintf(messages, "%s\n", error.text);
	return status ? EXIT_FAILED : 0;
}
