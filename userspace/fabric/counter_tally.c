// SPDX-License-Identifier: MIT
#include "fabric/counter_tally.h"

static const struct {
	enum port_counter counter;
	bool physical;
	const char *noun;
} errors[] = {
	{ COUNTER_SYMBOL_ERRORS, true, "symbol error" },
	{ COUNTER_RECEIVE_ERRORS, true, "receive error" },
	{ COUNTER_LINK_RECOVERIES, true, "link retraining" },
	{ COUNTER_INTEGRITY_ERRORS, true, "link integrity error" },
	{ COUNTER_BUFFER_OVERRUNS, true, "buffer overrun" },
	{ COUNTER_LINK_DOWNS, false, "link down" },
	{ COUNTER_TRANSMIT_DISCARDS, false, "transmit discard" },
	{ COUNTER_REMOTE_PHYSICAL_ERRORS, false, "remote physical error" },
	{ COUNTER_RELAY_ERRORS, false, "relay error" },
};

struct counter_tally counters_tally(struct findings *findings, const struct port_counters *counters)
{
	struct counter_tally tally = { .text = "" };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		uint64_t value = counters->values[errors[i].counter];
		uint64_t *sum = errors[i].physical ? &tally.physical : &tally.other;

		if (!(counters->known >> errors[i].counter & 1) || !value)
			continue;
		*sum += min_u64(value, UINT64_MAX - *sum);
		tally.text = findings_text(
			findings, "%s%s%s%s", tally.text, *tally.text ? ", " : "",
			counters->saturated >> errors[i].counter & 1 ? "at least " : "",
			findings_count(findings, value, errors[i].noun));
	}
	return tally;
}
