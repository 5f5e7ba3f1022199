// SPDX-License-Identifier: MIT
#include "ctl/doctor.h"

#include <errno.h>
#include <stdarg.h>

#include "ctl/client.h"
#include "ctl/command.h"

static const struct {
	const char *name;
	void (*run)(struct doctor *doctor);
	unsigned int sources; /* left out where all of these are off; 0 for never */
} checks[] = {
	{ "configuration", check_configuration, 0 },
	{ "daemon", check_daemon, 0 },
	{ "privileges", check_privileges, DOCTOR_MODULE | DOCTOR_ALL_BPF },
	{ "module", check_module, DOCTOR_MODULE },
	{ "lockdown", check_lockdown, DOCTOR_MODULE | DOCTOR_ALL_BPF },
	{ "btf", check_btf, DOCTOR_ALL_BPF },
	{ "uprobes", check_uprobes, DOCTOR_ATTACH },
	{ "sources", check_sources, 0 },
	{ "hooks", check_hooks, DOCTOR_MODULE | DOCTOR_ALL_BPF },
	{ "devices", check_devices, 0 },
	{ "cgroups", check_cgroups, 0 },
	{ "spool", check_spool, 0 },
	{ "segments", check_segments, DOCTOR_LIBRARY },
	{ "switch", check_switch, 0 },
	{ "metrics", check_metrics, 0 },
	{ "http", check_http, 0 },
	{ "probes", check_probes, 0 },
	{ "drops", check_drops, 0 },
};

void doctor_report(struct doctor *doctor, struct finding finding, const char *format, ...)
{
	char message[2048];
	va_list list;

	va_start(list, format);
	vsnprintf(message, sizeof(message), format, list);
	va_end(list);
	finding.check = doctor->check;
	finding.message = arena_string(&doctor->arena, message);
	if (vector_push(&doctor->findings, finding))
		doctor->arena.failed = true;
}

static unsigned int sources_wanted(const struct config *config)
{
	return (config->module != CONFIG_OFF ? DOCTOR_MODULE : 0) |
	       (config->bpf != CONFIG_OFF ? DOCTOR_BPF : 0) |
	       (config->processes != CONFIG_OFF ? DOCTOR_PROCESSES : 0) |
	       (config->attach ? DOCTOR_ATTACH : 0) |
	       (config->library != CONFIG_OFF ? DOCTOR_LIBRARY : 0) |
	       (config->counters != CONFIG_OFF ? DOCTOR_COUNTERS : 0);
}

/* A bad file is a finding, and the other checks go on with the defaults. */
static int doctor_read_config(struct doctor *doctor, const char *path, struct error *error)
{
	doctor->config_path = path;
	if (!config_read(&doctor->config, path, &doctor->config_error))
		return 0;
	return config_read(&doctor->config, "/dev/null", error);
}

/* A file that is named leads to its daemon; otherwise the daemon leads to its file. */
static int doctor_prepare(struct doctor *doctor, const struct arguments *arguments,
			  struct error *error)
{
	const char *path = arguments_value(arguments, &option_config), *in_use;
	const char *variable = getenv("VERNIER_SOCKET");
	int status = doctor_read_config(doctor, path, error);

	if (status)
		return status;
	if (arguments_value(arguments, &option_socket) || (!path && variable && *variable))
		doctor->socket_path = arguments_socket(arguments);
	else
		doctor->socket_path = arena_string(&doctor->arena, doctor->config.socket);
	doctor->status_code =
		client_status(doctor->socket_path, &doctor->status, &doctor->status_error);
	in_use = status_text(doctor->status, "config");
	if (path || !*in_use)
		return 0;
	config_free(&doctor->config);
	doctor->config_error.text[0] = '\0';
	return doctor_read_config(doctor, in_use, error);
}

static void print_finding(struct printer *printer, const struct finding *finding)
{
	static const struct {
		const char *name;
		enum style style;
	} verdicts[] = {
		[VERDICT_PROBLEM] = { "problem", STYLE_BAD },
		[VERDICT_UNKNOWN] = { "unknown", STYLE_WARNING },
		[VERDICT_NOTE] = { "note", STYLE_PLAIN },
		[VERDICT_OK] = { "ok", STYLE_GOOD },
	};
	const char *verdict = verdicts[finding->verdict].name;

	print_object(printer, "", NULL);
	print_field(printer, "check", NULL, value_text(finding->check));
	print_field(printer, "result", NULL, value_text(verdict));
	print_field(printer, "message", NULL, value_text(finding->message));
	print_field(printer, "mend", NULL, value_text(finding->mend));
	print_line(printer, verdicts[finding->verdict].style, "  %-8s %s: %s", verdict,
		   finding->check, finding->message);
	if (finding->mend)
		print_line(printer, STYLE_PLAIN, "           To mend: %s", finding->mend);
	print_end(printer);
}

static int doctor_examine(struct doctor *doctor, struct printer *printer, struct error *error)
{
	size_t problems = 0;

	doctor->wanted = sources_wanted(&doctor->config);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		doctor->check = checks[i].name;
		if (!checks[i].sources || (checks[i].sources & doctor->wanted))
			checks[i].run(doctor);
	}
	if (doctor->arena.failed)
		return error_no_memory(error);

	doctor_print_sources(doctor, printer);
	print_list(printer, "checks", "Checks");
	for (enum verdict verdict = VERDICT_PROBLEM; verdict <= VERDICT_OK; verdict++) {
		vector_for_each(finding, &doctor->findings) {
			if (finding->verdict != verdict)
				continue;
			print_finding(printer, finding);
			problems += verdict == VERDICT_PROBLEM;
		}
	}
	print_end(printer);
	print_space(printer);
	print_field(printer, "problems", "Problems", value_count(problems));
	return problems ? COMMAND_FOUND : COMMAND_FINE;
}

static int doctor_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	struct doctor doctor = { 0 };
	int status = doctor_prepare(&doctor, arguments, error);

	if (!status) {
		status = doctor_examine(&doctor, printer, error);
		config_free(&doctor.config);
	}
	json_object_put(doctor.status);
	vector_free(&doctor.findings);
	arena_free(&doctor.arena);
	return status;
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "say what each source sees on this node, and how to mend the rest",
	.description = "Works with or without a running daemon, and changes nothing.\n"
		       "Exits with 1 if it found a problem. A source that is off is not checked.\n",
	.example = "vernierctl doctor",
	.options = { &option_config, &option_socket, &option_json },
	.run = doctor_run,
};
