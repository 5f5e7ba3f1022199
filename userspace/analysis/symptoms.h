/* SPDX-License-Identifier: MIT */
/* What an adapter's counter says of the network, going by the name that its driver gives it. */
#ifndef ANALYSIS_SYMPTOMS_H
#define ANALYSIS_SYMPTOMS_H

#include <stdint.h>

enum symptom {
	SYMPTOM_NONE,
	SYMPTOM_PACKETS, /* sent; no symptom, but their measure */
	SYMPTOM_RESENDS, /* packets were sent again or found missing, anywhere on the path */
	SYMPTOM_ERRORS, /* of the port's own link */
	SYMPTOM_CONGESTION,
	SYMPTOMS,
};

enum symptom counter_symptom(const char *name);

#endif
