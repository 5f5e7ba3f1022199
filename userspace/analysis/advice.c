// SPDX-License-Identifier: MIT
#include "analysis/advice_private.h"

int advice_add(struct advice_survey *survey, struct scope_key key, struct advice_finding finding)
{
	const struct advice_world *world = &survey->worlds.items[key.world];

	finding.job = world->job;
	finding.world = world->name;
	finding.layer = key.layer;
	finding.op = key.op;
	finding.pattern = key.pattern;
	finding.elapsed_ns = world->elapsed_ns;
	finding.sequence = survey->advice->findings.count;
	/* The run itself has disproved the model. */
	if (world->elapsed_ns && finding.gain_ns > (double)world->elapsed_ns)
		finding.gain_ns = NAN;
	return vector_push(&survey->advice->findings, finding);
}

/* A gain that is unknown may be any, so it goes before those that are known to be none. */
static double finding_weight(const struct advice_finding *finding)
{
	return isnan(finding->gain_ns) ? 0.5 : floor(finding->gain_ns);
}

static int finding_compare(const void *left, const void *right, void *unused)
{
	const struct advice_finding *a = left, *b = right;
	double first = finding_weight(a), second = finding_weight(b);

	return (first < second) - (first > second) ?: compare_u64(a->sequence, b->sequence);
}

static int rules_apply(struct advice_survey *survey, const struct fabric *fabric)
{
	int status = fabric ? advise_placement(survey, fabric) : 0;

	if (!survey->scopes.count)
		advice_note(survey, NOTE_NO_MESSAGES);
	vector_for_each(scope, &survey->scopes) {
		status = status ?: advise_collectives(survey, scope);
		status = status ?: advise_eager(survey, scope);
		status = status ?: advise_small(survey, scope);
		status = status ?: advise_balance(survey, scope);
	}
	return status ?: advise_waiting(survey);
}

int advice_build(struct advice *advice, const struct dump *dump, const struct selection *selection,
		 const struct advice_machine *machine, const struct fabric *fabric,
		 struct error *error)
{
	struct advice_survey survey;
	int status;

	*advice = (struct advice){ .machine = *machine };
	status = summary_build(&advice->summary, dump, selection, SUMMARY_TRAFFIC, error);
	if (status)
		return status;
	status = advice_survey_build(&survey, advice, error);
	if (!status && rules_apply(&survey, fabric))
		status = error_no_memory(error);
	advice_survey_free(&survey);
	vector_sort(&advice->findings, finding_compare, NULL);
	return status;
}

void advice_free(struct advice *advice)
{
	summary_free(&advice->summary);
	vector_free(&advice->findings);
}
