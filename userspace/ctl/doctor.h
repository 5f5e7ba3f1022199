/* SPDX-License-Identifier: MIT */
/* What the doctor's checks share. A check is one function and one row of the table in doctor.c. */
#ifndef CTL_DOCTOR_H
#define CTL_DOCTOR_H

#include "core/config.h"
#include "ctl/host.h"
#include "ctl/printer.h"
#include "ctl/status.h"

enum doctor_source {
	DOCTOR_MODULE = 1 << 0,
	DOCTOR_BPF = 1 << 1,
	DOCTOR_PROCESSES = 1 << 2,
	DOCTOR_ATTACH = 1 << 3,
	DOCTOR_COUNTERS = 1 << 4,
	DOCTOR_LIBRARY = 1 << 5,
	DOCTOR_ALL_BPF = DOCTOR_BPF | DOCTOR_PROCESSES | DOCTOR_ATTACH,
};

/* Worst first. Only a problem makes the command exit with 1. */
enum verdict { VERDICT_PROBLEM, VERDICT_UNKNOWN, VERDICT_NOTE, VERDICT_OK };

struct finding {
	const char *check;
	enum verdict verdict;
	const char *message;
	const char *mend; /* or NULL */
	unsigned int blocks; /* the sources that cannot work because of it */
};

struct doctor {
	const char *socket_path;
	struct json_object *status; /* NULL without a daemon that answers */
	int status_code;
	struct error status_error;
	struct config config; /* the defaults, if the file cannot be used */
	const char *config_path; /* or NULL */
	struct error config_error;
	unsigned int wanted; /* the sources that the configuration leaves on */

	const char *check; /* the one that is running */
	VECTOR(struct finding) findings;
	struct arena arena;
	bool hardware; /* the "devices" check found a real adapter */
	bool soft_roce;
};

/* Record a finding of the running check. Running out of memory is noted in the arena. */
void doctor_report(struct doctor *doctor, struct finding finding, const char *format, ...)
	PRINTF_LIKE(3, 4);

#define doctor_ok(doctor, ...) \
	doctor_report(doctor, (struct finding){ .verdict = VERDICT_OK }, __VA_ARGS__)
#define doctor_note(doctor, way, ...)                                                     \
	doctor_report(doctor, (struct finding){ .verdict = VERDICT_NOTE, .mend = (way) }, \
		      __VA_ARGS__)
#define doctor_unknown(doctor, ...) \
	doctor_report(doctor, (struct finding){ .verdict = VERDICT_UNKNOWN }, __VA_ARGS__)
#define doctor_problem(doctor, sources, way, ...)                                               \
	doctor_report(doctor,                                                                   \
		      (struct finding){                                                         \
			      .verdict = VERDICT_PROBLEM, .blocks = (sources), .mend = (way) }, \
		      __VA_ARGS__)

/* doctor_daemon.c */
void check_configuration(struct doctor *doctor);
void check_daemon(struct doctor *doctor);
void check_sources(struct doctor *doctor);
void check_hooks(struct doctor *doctor);
void check_drops(struct doctor *doctor);
void check_spool(struct doctor *doctor);

/* doctor_segments.c */
void check_segments(struct doctor *doctor);

/* doctor_service.c: silent where they are off. */
void check_switch(struct doctor *doctor);
void check_metrics(struct doctor *doctor);
void check_http(struct doctor *doctor);
void check_probes(struct doctor *doctor);

/* doctor_module.c */
void check_module(struct doctor *doctor);

/* doctor_node.c */
void check_privileges(struct doctor *doctor);
void check_lockdown(struct doctor *doctor);
void check_btf(struct doctor *doctor);
void check_uprobes(struct doctor *doctor);
void check_cgroups(struct doctor *doctor);
void check_devices(struct doctor *doctor);

/* doctor_sources.c: after the checks, what each source sees here and what none does. */
void doctor_print_sources(const struct doctor *doctor, struct printer *printer);

#endif
