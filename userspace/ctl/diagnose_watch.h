/* SPDX-License-Identifier: MIT */
/* "diagnose --watch": ask the daemons each second, and print the diagnosis when it changes. */
#ifndef CTL_DIAGNOSE_WATCH_H
#define CTL_DIAGNOSE_WATCH_H

#include "ctl/diagnose.h"
#include "ctl/options.h"

extern const struct command_option option_watch, option_nodes, option_token_file, option_peers,
	option_rounds, option_metrics_file;

#define WATCH_OPTIONS                                                                    \
	&option_watch, &option_nodes, &option_token_file, &option_peers, &option_rounds, \
		&option_metrics_file

/* Refuses the other options without --watch, and --watch without --nodes. */
int diagnose_watch_check(const struct arguments *arguments, struct error *error);

/* Returns as a command does, after --rounds or on SIGINT or SIGTERM. */
int diagnose_watch(const struct arguments *arguments, const struct fabric *fabric,
		   const struct diagnosis_options *options, struct printer *printer,
		   struct error *error);

#endif
