/* SPDX-License-Identifier: MIT */
/* What every command that takes a FABRIC shares: its options, and how its parts are printed. */
#ifndef CTL_FABRIC_OPTIONS_H
#define CTL_FABRIC_OPTIONS_H

#include "ctl/options.h"
#include "ctl/printer.h"
#include "fabric/fabric.h"
#include "fabric/route.h"

#define FABRIC_TEXT_SIZE 720

extern const struct command_option option_topology;
extern const struct command_option option_routes;
extern const struct command_option option_names;
extern const struct command_option option_routing;
extern const struct command_option option_shape;
extern const struct command_option option_snapshot;
extern const struct command_option option_at;
extern const struct command_option option_live;
extern const struct command_option option_device;
extern const struct command_option option_rate;
extern const struct command_option option_down;

#define FABRIC_OPTIONS                                                                   \
	&option_topology, &option_routes, &option_names, &option_routing, &option_shape, \
		&option_snapshot, &option_at, &option_live, &option_device, &option_rate

/* Whether the options name a fabric, for commands that can do without. */
bool fabric_options_given(const struct arguments *arguments);

/* Read the fabric and print its warnings. Free @fabric whatever this returns. */
int fabric_options_load(const struct arguments *arguments, struct fabric *fabric,
			struct error *error);

/* The same, where naming no fabric means --live. */
int fabric_options_load_or_live(const struct arguments *arguments, struct fabric *fabric,
				struct error *error);

int fabric_options_take_down(const struct arguments *arguments, struct router *router,
			     struct error *error);

/* Refuse to write @path where it is a dump or a fabric's file that the command reads. */
int fabric_options_keep_inputs(const struct arguments *arguments, const char *path,
			       struct error *error);

/* On stderr, for a fabric that was loaded some other way. */
void fabric_print_warnings(const struct fabric *fabric);

/* JSON alone: {"guid", "port", "name"}, with the node's GUID. In a list, give any key. */
void print_port(struct printer *printer, const char *key, const struct fabric *fabric,
		port_id port);

/* JSON alone: a LINK, {"a", "b"}. */
void print_link(struct printer *printer, const char *key, const struct fabric *fabric,
		link_id link);

/* For text: "leaf3:7", which is a PART, and "leaf3:7 - spine0:4". Each returns @text. */
const char *port_format(const struct fabric *fabric, port_id port, char text[FABRIC_TEXT_SIZE]);
const char *link_format(const struct fabric *fabric, link_id id, char text[FABRIC_TEXT_SIZE]);

/* "4x QDR" or "100 Gb/s"; "" where unknown. */
const char *rate_format(const struct fabric_link *link, char text[FABRIC_TEXT_SIZE]);
const char *guid_format(uint64_t guid, char text[FABRIC_TEXT_SIZE]);

/* The same in buffers that last to the end of the block. */
#define port_string(fabric, port) port_format(fabric, port, (char[FABRIC_TEXT_SIZE]){ 0 })
#define link_string(fabric, link) link_format(fabric, link, (char[FABRIC_TEXT_SIZE]){ 0 })
#define rate_string(link) rate_format(link, (char[FABRIC_TEXT_SIZE]){ 0 })
#define guid_string(guid) guid_format(guid, (char[FABRIC_TEXT_SIZE]){ 0 })

#endif
