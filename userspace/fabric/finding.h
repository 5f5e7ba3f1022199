/* SPDX-License-Identifier: MIT */
/* What a check or a comparison of fabrics has to tell the administrator. */
#ifndef FABRIC_FINDING_H
#define FABRIC_FINDING_H

#include "fabric/fabric.h"

/* Worst first. */
enum severity {
	SEVERITY_ERROR, /* traffic is lost, or can deadlock */
	SEVERITY_WARNING, /* it is slowed, or the answer is incomplete */
	SEVERITY_NOTE,
	SEVERITIES,
};

struct finding_link {
	port_id channel; /* the end to name first */
	int8_t lane; /* or -1 */
};

struct finding {
	const char *kind; /* "black-hole" */
	enum severity severity;
	const char *message;
	const char *advice; /* what to do next, or NULL */
	const struct fabric *fabric; /* that the node and links are of */
	node_id node; /* or FABRIC_NONE */
	uint64_t pairs; /* those that it concerns, where they are counted */
	uint64_t weight; /* orders those of one kind and severity, the greatest first */
	VECTOR(struct finding_link) links;
	bool links_unnamed; /* the message does not name them all, so text lists them */
	uint32_t rank; /* of its kind */
	uint32_t sequence;
};

/* All zero is empty. Adding cannot fail: findings_finish() reports a lack of memory. */
struct findings {
	VECTOR(struct finding) list;
	struct arena arena;
	struct finding spare;
	bool failed;
};

/* The result is valid until the next is added. */
struct finding *findings_add(struct findings *findings, const struct fabric *fabric,
			     const char *kind, enum severity severity, const char *format, ...)
	PRINTF_LIKE(5, 6);

/* Add a link to the latest finding. */
void findings_link(struct findings *findings, port_id channel, int lane);

/* Text that lasts as long as @findings; "" when out of memory. */
const char *findings_text(struct findings *findings, const char *format, ...) PRINTF_LIKE(2, 3);

/* Likewise: "1 pair", "7,005 pairs". */
const char *findings_count(struct findings *findings, uint64_t count, const char *noun);

/* Likewise: "leaf3:7", which is a PART, and "leaf3:7 - spine0:4" for its link. */
const char *findings_port(struct findings *findings, const struct fabric *fabric, port_id port);
const char *findings_cable(struct findings *findings, const struct fabric *fabric, port_id port);

/* Likewise: "4x QDR (32 Gb/s)", or as much of that as is known. */
const char *findings_rate(struct findings *findings, const struct fabric_link *link);

/* Sort by severity, by the order of @kinds, which ends in NULL, and by weight. Returns 0 or -ENOMEM. */
int findings_finish(struct findings *findings, const char *const *kinds);

void findings_free(struct findings *findings);

const char *severity_name(enum severity severity);

#endif
