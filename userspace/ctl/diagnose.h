/* SPDX-License-Identifier: MIT */
/* What the ways of running "diagnose" share. */
#ifndef CTL_DIAGNOSE_H
#define CTL_DIAGNOSE_H

#include "ctl/options.h"
#include "ctl/printer.h"
#include "fabric/diagnosis.h"
#include "fabric/finding.h"

extern const struct command_option option_evidence, option_unobserved;

/* Add the CSV file that --evidence names. */
int diagnose_read_evidence(struct evidence *evidence, const char *path, struct error *error);

/* The suspects, the findings and how much was observed. Returns 0 or -ENOMEM. */
int view_diagnosis(struct printer *printer, const struct evidence *evidence,
		   const struct diagnosis *diagnosis);

/* The same, with the errors and warnings among @findings, whose links it takes over. */
int view_diagnosis_among(struct printer *printer, const struct evidence *evidence,
			 const struct diagnosis *diagnosis, struct findings *findings);

void view_unobserved(struct printer *printer, const struct fabric *fabric,
		     const struct diagnosis *diagnosis);

/* Whether there is a suspect that is not silenced, or a failure that has none. */
bool diagnosis_found_something(const struct diagnosis *diagnosis);

#endif
