/* SPDX-License-Identifier: MIT */
/* The verdicts of a diagnosis, each with its evidence, its jobs and what to do next. */
#ifndef CTL_VIEW_SUSPECTS_H
#define CTL_VIEW_SUSPECTS_H

#include "ctl/printer.h"
#include "fabric/diagnosis.h"

/* "suspects" and "silenced". */
void view_suspects(struct printer *printer, const struct evidence *evidence,
		   const struct diagnosis *diagnosis);

/* Its host, or where that has several adapters or none, its adapter. */
const char *endpoint_name(const struct fabric *fabric, port_id port);

/* "dead-link" and so on. */
const char *suspect_kind_word(enum suspect_kind kind);

/* Of a suspect that has a node: the switch, or the adapter's host. */
const char *suspect_node_name(const struct fabric *fabric, const struct suspect *suspect);

#endif
