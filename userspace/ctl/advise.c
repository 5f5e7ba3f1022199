// SPDX-License-Identifier: MIT
#include "ctl/advise.h"

#include <errno.h>

#include "core/text.h"
#include "ctl/command.h"
#include "ctl/fabric_options.h"
#include "ctl/reading.h"
#include "ctl/selection.h"
#include "ctl/view.h"

/* More operands than this came from a wildcard, and would bury each command. */
#define MAX_SPELT_OPERANDS 8

static const struct command_option option_machine = {
	"machine", 0, "FILE", "estimate with what \"vernier-replay --calibrate --json\" printed"
};
static const struct command_option option_eager_limit = {
	"eager-limit", 0, "SIZE", "the largest message that the MPI library sends eagerly"
};

static const struct {
	const char *kind;
	const char *message;
} notes[ADVICE_NOTES] = {
	[NOTE_NO_MESSAGES] = { "no-messages",
			       "No sends or one-sided calls of MPI or OpenSHMEM ranks were observed." },
	[NOTE_NO_EAGER_LIMIT] = { "no-eager-limit",
				  "The eager limit is unknown, so Open MPI's defaults were tried. "
				  "Give --machine or --eager-limit." },
	[NOTE_NO_RANKS] = { "no-ranks", "Messages of processes with no known rank are left out." },
	[NOTE_NO_PEERS] = { "no-peers",
			    "Some messages have no known peer. No collective was looked for among "
			    "them, and they count for no pair." },
	[NOTE_MISSING_RANKS] = { "missing-ranks",
				 "No collective was looked for in a world that lacks ranks." },
	[NOTE_FULL_GRID] = { "full-grid",
			     "Every rank sends to every other, which at this size may be an "
			     "all-to-all or a halo in a grid three wide. A pattern around it "
			     "would record the order that tells." },
	[NOTE_NO_HOSTS] = { "no-hosts",
			    "Hosts that are on no switch of the fabric are left out of its hops. "
			    "If it calls them something else, give --names." },
};

static int machine_load(struct advice_machine *machine, const struct arguments *arguments,
			struct error *error)
{
	const char *path = arguments_value(arguments, &option_machine);
	const char *limit = arguments_value(arguments, &option_eager_limit);
	uint64_t bytes;
	int status;

	advice_machine_init(machine);
	status = path ? advice_machine_read(machine, path, error) : 0;
	if (status || !limit)
		return status;
	status = text_parse_size(limit, &bytes, error);
	if (status)
		return error_prefix(error, status, "--eager-limit");
	if (!bytes || bytes > MACHINE_MAX_EAGER_BYTES)
		return error_set(error, -ERANGE, "--eager-limit: give from 1 byte to 1 GiB");
	machine->eager_bytes = (struct machine_figure){ (double)bytes, ORIGIN_OPTION };
	return 0;
}

static const char *spell_operand(struct advise_view *view, const char *operand)
{
	/* Standard input cannot be read again. */
	if (!strcmp(operand, "-"))
		return "DUMP";
	return advise_format(view, "%s%s", *operand == '-' ? "./" : "",
			     advise_quote(view, operand));
}

static void view_spell_arguments(struct advise_view *view, const struct arguments *arguments)
{
	static const struct command_option *const options[] = { FABRIC_OPTIONS };
	const char *dumps = "", *fabric = "";

	for (size_t i = 0; i < min_u64(arguments->operand_count, MAX_SPELT_OPERANDS); i++)
		dumps = advise_format(view, "%s %s", dumps,
				      spell_operand(view, arguments->operands[i]));
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		const char *value = arguments_value(arguments, options[i]);

		if (value)
			fabric = advise_format(view, "%s --%s", fabric, options[i]->name);
		if (value && options[i]->value)
			fabric = advise_format(view, "%s %s", fabric, advise_quote(view, value));
	}
	view->dumps = *dumps && arguments->operand_count <= MAX_SPELT_OPERANDS ? dumps + 1 :
										 "DUMP...";
	if (arguments_value(arguments, &option_salvage))
		view->dumps = advise_format(view, "%s --salvage", view->dumps);
	view->fabric = *fabric ? fabric + 1 : NULL;
}

static void print_findings(struct advise_view *view)
{
	struct printer *printer = view->printer;
	size_t count = view->advice->findings.count;
	size_t shown = printer->top ? min_u64(count, printer->top) : count;

	print_list(printer, "findings", NULL);
	for (size_t i = 0; i < shown; i++)
		advise_print_finding(view, &view->advice->findings.items[i], i + 1);
	print_end(printer);
	if (!count)
		print_line(printer, STYLE_PLAIN, "No findings.");
	if (shown < count) {
		print_field(printer, "findings_omitted", NULL, value_count(count - shown));
		print_line(printer, STYLE_DIM, "And %zu more; --top 0 shows all.", count - shown);
	}
	print_space(printer);
}

static void print_figure(struct advise_view *view, const char *key, const char *label,
			 struct value value, const char *unit, enum figure_origin origin)
{
	static const char *const origins[] = { "assumed", "machine", "fabric", "option" };
	static const char *const words[] = { "assumed", "from --machine", "from the fabric",
					     "as given" };
	bool known = value.type != VALUE_NULL;

	print_field(view->printer, key, NULL, value);
	print_field(view->printer, advise_format(view, "%s_source", key), NULL,
		    value_text(known ? origins[origin] : NULL));
	if (known)
		print_field(view->printer, NULL, label,
			    value_text(advise_format(view, "%s%s, %s", value_string(value), unit,
						     words[origin])));
}

static void print_machine(struct advise_view *view)
{
	const struct advice_machine *machine = &view->advice->machine;
	const struct machine_figure *eager = &machine->eager_bytes;

	print_object(view->printer, "machine", NULL);
	print_figure(view, "latency_ns", "Latency",
		     value_rounded(VALUE_DURATION, machine->latency_ns.value), "",
		     machine->latency_ns.origin);
	print_figure(view, "hops", "Hops", value_if(machine->hops_known, value_real(machine->hops)),
		     advise_format(view, " between switches, at %d ns each", MACHINE_HOP_NS),
		     ORIGIN_FABRIC);
	print_figure(view, "bandwidth_bytes_per_second", "Bandwidth",
		     value_rounded(VALUE_BYTES, machine->bytes_per_second.value), "/s",
		     machine->bytes_per_second.origin);
	print_figure(view, "messages_per_second", "Messages",
		     value_rounded(VALUE_COUNT, machine->messages_per_second.value), "/s",
		     machine->messages_per_second.origin);
	print_figure(view, "eager_limit_bytes", "Eager limit",
		     value_if(eager->origin != ORIGIN_ASSUMED,
			      value_rounded(VALUE_COUNT, eager->value)),
		     " bytes", eager->origin);
	print_end(view->printer);
}

static void print_notes(struct printer *printer, unsigned int present)
{
	print_list(printer, "notes", NULL);
	for (size_t i = 0; i < ADVICE_NOTES; i++) {
		if (!(present & 1U << i))
			continue;
		print_object(printer, "", NULL);
		print_field(printer, "kind", NULL, value_text(notes[i].kind));
		print_field(printer, "message", "Note", value_text(notes[i].message));
		print_end(printer);
	}
	print_end(printer);
}

static void print_advice(struct printer *printer, const struct advice *advice,
			 const struct arguments *arguments)
{
	struct advise_view view = { .printer = printer, .advice = advice };

	view_spell_arguments(&view, arguments);
	print_findings(&view);
	print_machine(&view);
	print_notes(printer, advice->notes);
	view_caveats(printer, &advice->summary, "peer");
	arena_free(&view.arena);
}

static int advise_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	bool has_fabric = fabric_options_given(arguments);
	struct advice_machine machine;
	struct selection selection;
	struct advice advice = { 0 };
	struct dump *dump = NULL;
	struct fabric fabric;
	int status = selection_parse(&selection, arguments, error) ?:
			     machine_load(&machine, arguments, error);

	if (status)
		return status;
	if (has_fabric)
		status = fabric_options_load(arguments, &fabric, error);
	status = status ?: reading_load_operands(arguments, &dump, error);
	status = status ?:
			  advice_build(&advice, dump, &selection, &machine,
				       has_fabric ? &fabric : NULL, error);
	status = status ?: selection_check(&advice.summary, error);
	if (!status)
		print_advice(printer, &advice, arguments);
	advice_free(&advice);
	dump_free(dump);
	if (has_fabric)
		fabric_free(&fabric);
	return status;
}

const struct command command_advise = {
	.name = "advise",
	.operands = "DUMP...",
	.min_operands = 1,
	.max_operands = OPERANDS_UNLIMITED,
	.summary = "say what a program could change to communicate faster",
	.description =
		"It looks for messages just over the eager limit, many small messages to one peer,\n"
		"high fan-in, imbalance, and collectives built by hand from sends, puts or gets.\n"
		"A fabric gives the estimates its speed and hops, and has the placement judged.\n",
	.example = "vernierctl advise solver.vernier\n"
		   "vernierctl advise solver.vernier --machine machine.json --live",
	.options = { &option_machine, &option_eager_limit, &option_layer, &option_pattern,
		     FABRIC_OPTIONS, &option_salvage, &option_top, &option_json },
	.run = advise_run,
};
