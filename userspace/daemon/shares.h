/* SPDX-License-Identifier: MIT */
/*
 * Each job's share of the adapters' counters: how far they rose from sample to
 * sample while it used the port. A share starts at the last sample before the
 * job, so as to miss no error; or where that is over 10 s old, at one taken at once.
 */
#ifndef DAEMON_SHARES_H
#define DAEMON_SHARES_H

#include "daemon/ports.h"

/* @port still holds the sample before @sample. */
void shares_add_port(struct monitor *monitor, const struct port *port,
		     const struct port_sample *sample, uint64_t started_ns);

/* Keep the last value of each counter that @sample could not read, so that no rise is lost. */
void shares_carry_over(const struct port *port, struct port_sample *sample);

/* The counters that are bound to one process's queue pairs, against the monitor's last. */
void shares_add_bound(struct monitor *monitor, const struct adapter_sample *sample);

#endif
