// SPDX-License-Identifier: MIT
#include "analysis/symptoms.h"

#include <string.h>

#include "core/util.h"

/*
 * Parts of names. Duplicate requests are left out: they repeat the sender's count, and so are
 * "receiver not ready" and "out of buffer", which are the program's doing.
 */
static const struct {
	const char *part;
	enum symptom symptom;
} parts[] = {
	{ "port_xmit_packets", SYMPTOM_PACKETS },
	{ "sent_pkts", SYMPTOM_PACKETS },
	{ "completer_retry_err", SYMPTOM_RESENDS },
	{ "out_of_seq", SYMPTOM_RESENDS },
	{ "seq_err", SYMPTOM_RESENDS },
	{ "local_ack_timeout_err", SYMPTOM_RESENDS },
	{ "retrans", SYMPTOM_RESENDS },
	{ "symbol_err", SYMPTOM_ERRORS },
	{ "link_error_recovery", SYMPTOM_ERRORS },
	{ "port_rcv_errors", SYMPTOM_ERRORS },
	{ "local_link_integrity_errors", SYMPTOM_ERRORS },
	{ "crc", SYMPTOM_ERRORS },
	{ "port_xmit_wait", SYMPTOM_CONGESTION },
	{ "pause", SYMPTOM_CONGESTION },
	{ "cnp", SYMPTOM_CONGESTION },
	{ "ecn", SYMPTOM_CONGESTION },
};

enum symptom counter_symptom(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i].part))
			return parts[i].symptom;
	return SYMPTOM_NONE;
}
