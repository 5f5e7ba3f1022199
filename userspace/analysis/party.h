/* SPDX-License-Identifier: MIT */
/* Naming and ordering the parties of a catalog. */
#ifndef ANALYSIS_PARTY_H
#define ANALYSIS_PARTY_H

#include "analysis/catalog.h"

#define PARTY_TEXT_SIZE 160

static inline bool party_has_job(const struct party *party)
{
	return party->kind >= PARTY_RANK && party->kind <= PARTY_JOB_ON_HOST;
}

/* "3" for a rank, "node1/4242", "node1/nvme_rdma", "node1", an address, "qp 17" or "other". */
const char *party_format(const struct catalog *catalog, party_id id, char text[PARTY_TEXT_SIZE]);

/* By job, world and rank, then processes by host and pid; those outside any job last. */
int party_compare(const struct catalog *catalog, party_id left, party_id right);

#endif
