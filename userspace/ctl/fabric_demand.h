/* SPDX-License-Identifier: MIT */
/* What the commands that lay dumps over a fabric share. */
#ifndef CTL_FABRIC_DEMAND_H
#define CTL_FABRIC_DEMAND_H

#include "analysis/load.h"
#include "ctl/options.h"
#include "ctl/printer.h"
#include "ctl/reading.h"

extern const struct command_option option_demand_job;
extern const struct command_option option_demand_layer;

#define DEMAND_OPTIONS &option_demand_job, &option_demand_layer, &option_salvage

/* Read the operands. The caller frees @demand and then *@dump, also after a failure. */
int demand_options_load(const struct arguments *arguments, const struct fabric *fabric,
			struct dump **dump, struct demand *demand, struct error *error);

/* The traffic that could not be placed, and how the rest was. */
void print_demand_caveats(struct printer *printer, const struct demand *demand);

/* The same, after how sure the routes of @load are. */
void print_load_caveats(struct printer *printer, const struct demand *demand,
			const struct load *load);

/* A count of traffic: "not observed" where there was some that nobody counted, and no other. */
struct value value_unless_unobserved(struct value value, bool unobserved);

#endif
