// SPDX-License-Identifier: MIT
#include "analysis/party.h"

#include <stdio.h>

#include "analysis/order.h"

const char *party_format(const struct catalog *catalog, party_id id, char text[PARTY_TEXT_SIZE])
{
	const struct party *party = &catalog->parties.items[id];
	const struct process *process = &catalog->processes.items[party->process];
	const char *host = catalog_text(catalog, party->host);

	switch (party->kind) {
	case PARTY_RANK:
		snprintf(text, PARTY_TEXT_SIZE, "%u", party->number);
		return text;
	case PARTY_PROCESS:
		if (process->pid)
			snprintf(text, PARTY_TEXT_SIZE, "%.120s/%u", host, process->pid);
		else
			snprintf(text, PARTY_TEXT_SIZE, "%.120s/%.32s", host,
				 catalog_text(catalog, process->name));
		return text;
	case PARTY_JOB_ON_HOST:
	case PARTY_HOST:
		return host;
	case PARTY_ADDRESS:
		return addresses_format(&catalog->addresses, party->number, text);
	case PARTY_QUEUE_PAIR:
		snprintf(text, PARTY_TEXT_SIZE, "qp %u", party->number);
		return text;
	case PARTY_OTHER:
		return "other";
	case PARTY_COLLECTIVE:
		return "all";
	case PARTY_UNKNOWN:
		break;
	}
	return "unknown";
}

int party_compare(const struct catalog *catalog, party_id left, party_id right)
{
	const struct party *a = &catalog->parties.items[left], *b = &catalog->parties.items[right];
	const struct process *processes = catalog->processes.items;
	int order = compare_u64(party_has_job(b), party_has_job(a));

	order = order ?: compare_u64(a->job, b->job);
	order = order ?: compare_u64(a->kind, b->kind);
	order = order ?: names_compare(&catalog->names, a->world, b->world);
	if (!order && a->kind != PARTY_RANK)
		order = names_compare(&catalog->names, a->host, b->host) ?:
				compare_u64(processes[a->process].pid, processes[b->process].pid);
	if (!order && a->kind == PARTY_ADDRESS)
		order = memcmp(addresses_get(&catalog->addresses, a->number)->key.gid,
			       addresses_get(&catalog->addresses, b->number)->key.gid, 16);
	order = order ?: compare_u64(a->number, b->number);
	return order ?: compare_u64(left, right);
}
