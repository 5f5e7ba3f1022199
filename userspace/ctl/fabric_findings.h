/* SPDX-License-Identifier: MIT */
/* Printing what a check or a comparison of fabrics found. */
#ifndef CTL_FABRIC_FINDINGS_H
#define CTL_FABRIC_FINDINGS_H

#include "ctl/printer.h"
#include "fabric/finding.h"

/* A list under @key, cut by --top. Text gives a run of findings their common advice once. */
void print_findings(struct printer *printer, const char *key, const struct findings *findings);

/* One member of such a list. */
void print_finding(struct printer *printer, const struct finding *finding, bool advise);

/* JSON alone: {"guid", "name"}. */
void print_node(struct printer *printer, const char *key, const struct fabric *fabric,
		node_id node);

/* For text: "leaf3:7 -> spine0:4", in a buffer that lasts to the end of the block. */
#define CHANNEL_TEXT_SIZE 1500
#define channel_string(fabric, channel) \
	channel_format(fabric, channel, (char[CHANNEL_TEXT_SIZE]){ 0 })
const char *channel_format(const struct fabric *fabric, port_id channel,
			   char text[CHANNEL_TEXT_SIZE]);

/* JSON alone: a LINK that packets cross from "a" to "b". */
void print_channel(struct printer *printer, const char *key, const struct fabric *fabric,
		   port_id channel);

enum style severity_style(enum severity severity);

#endif
