// SPDX-License-Identifier: MIT
#include "ctl/fabric_options.h"

#include <errno.h>

#include "ctl/command.h"
#include "fabric/shape.h"

const struct command_option option_topology = {
	"topology", 0, "PATH", "nodes and cables: a file in any known format, or a directory"
};
const struct command_option option_routes = {
	"routes", 0, "PATH", "forwarding tables and service levels: a file, or a directory"
};
const struct command_option option_names = { "names", 0, "FILE", "a node name map" };
const struct command_option option_routing = {
	"routing", 0, "KIND", "tables, or for any shortest path adaptive or ecmp"
};
const struct command_option option_shape = { "shape", 0, "SHAPE",
					     "a made-up fabric, such as torus:4x4x4 or fattree:8" };
const struct command_option option_snapshot = { "snapshot", 0, "DIR",
						"the newest snapshot in DIR, or one file" };
const struct command_option option_at = { "at", 0, "TIME", "the snapshot in force at TIME" };
const struct command_option option_live = { "live", 0, NULL,
					    "ask the InfiniBand fabric itself; changes nothing" };
const struct command_option option_device = { "device", 0, "DEV[:PORT]",
					      "the adapter for --live (the first active port)" };
const struct command_option option_rate = { "rate", 0, "N",
					    "at most N queries a second for --live (1000)" };

bool fabric_options_given(const struct arguments *arguments)
{
	return arguments_value(arguments, &option_shape);
}

int fabric_options_load(const struct arguments *arguments, struct fabric *fabric,
			struct error *error)
{
	int status;

	fabric_init(fabric);
	if (!fabric_options_given(arguments))
		return error_set(error, -EINVAL, "name a fabric");
	status = shape_build(arguments_value(arguments, &option_shape), fabric, error);
	if (arguments_value(arguments, &option_routing))
		fabric->routing = ROUTING_ADAPTIVE;
	vector_for_each(warning, &fabric->warnings)
		command_message("warning: %s", *warning);
	return status;
}
