/* SPDX-License-Identifier: MIT */
/* What the ways of running "diagnose" share. */
#ifndef CTL_DIAGNOSE_H
#define CTL_DIAGNOSE_H

#include "ctl/printer.h"
#include "fabric/diagnosis.h"

/* The suspects, the findings and the unobserved links. Returns 0 or -ENOMEM. */
int view_diagnosis(struct printer *printer, const struct evidence *evidence,
		   const struct diagnosis *diagnosis);

#endif
