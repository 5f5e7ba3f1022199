// SPDX-License-Identifier: MIT
/* What the instances of each pattern were like: their histograms, and the first few in order. */
#include "ctl/view.h"

static const struct {
	const char *word;
	const char *title;
	const char *noun; /* what its buckets count */
	enum value_type unit;
} metrics[METRIC_COUNT] = {
	[METRIC_PARTNERS] = { "partners", "Partners", "INSTANCES", VALUE_COUNT },
	[METRIC_FAN_IN] = { "fan_in", "Fan-in", "INSTANCES", VALUE_COUNT },
	[METRIC_BYTES] = { "size", "Bytes sent", "INSTANCES", VALUE_BYTES },
	[METRIC_RANK_DISTANCE] = { "rank_distance", "Rank distance", "PARTNERS", VALUE_COUNT },
	[METRIC_BLOCK] = { "block", "Datatype blocks", "MESSAGES", VALUE_BYTES },
	[METRIC_STRIDE] = { "stride", "Datatype strides", "MESSAGES", VALUE_BYTES },
	[METRIC_DURATION] = { "duration", "Duration", "INSTANCES", VALUE_DURATION },
};

static void metric_print(struct printer *printer, const struct catalog *catalog,
			 const struct pattern_profile *profile, enum pattern_metric metric)
{
	const struct histogram *histogram = &profile->histograms[metric];
	scale_id scale = metric == METRIC_DURATION ? profile->key.time_scale :
						     profile->key.size_scale;
	const struct column columns[] = {
		BUCKET_COLUMNS("min", "max", "count", metrics[metric].noun, "sum", "TOTAL"),
	};
	struct bucket total = histogram_total(histogram);
	struct value values[BUCKET_COLUMN_COUNT];
	char title[VALUE_TEXT_SIZE];

	if (!total.count)
		return;
	if (metrics[metric].unit == VALUE_COUNT)
		snprintf(title, sizeof(title), "%s: mean %.1f", metrics[metric].title,
			 (double)total.sum / (double)total.count);
	else
		snprintf(title, sizeof(title), "%s: mean %.32s", metrics[metric].title,
			 value_string(value_mean(metrics[metric].unit, total)));
	print_object(printer, "", NULL);
	print_field(printer, "metric", NULL, value_text(metrics[metric].word));
	print_table(printer, &(struct table){ .key = "buckets",
					      .title = title,
					      TABLE_COLUMNS(columns),
					      .uncut = true });
	view_buckets(printer, histogram, scales_get(&catalog->scales, scale), metrics[metric].unit,
		     values, 0);
	print_table_end(printer);
	print_end(printer);
}

static void step_print_row(struct printer *printer, const struct catalog *catalog,
			   const struct sample_step *step)
{
	char label[VALUE_TEXT_SIZE], peer[PARTY_TEXT_SIZE];
	struct value values[] = {
		value_duration(step->offset_ns),
		value_text(op_words[step->op] ?: "any"),
		value_name(catalog, step->call),
		step->peer ? value_party(catalog, step->peer, peer) :
			     value_null(step->op == VERNIER__OP__OP_RECV ? "any" : NULL),
		COMMUNICATOR_VALUES(printer, catalog, step->communicator, label),
		value_bytes(step->bytes),
		value_if(step->duration_ns, value_duration(step->duration_ns)),
	};

	print_row(printer, values);
}

static void instance_print(struct printer *printer, const struct catalog *catalog,
			   const struct pattern_profile *profile, size_t index)
{
	static const struct column columns[] = {
		{ "offset_ns", "AT", COLUMN_RIGHT },
		{ "op", "OP", 0 },
		{ "call", "CALL", COLUMN_OPTIONAL },
		{ "peer", "PEER", COLUMN_RIGHT },
		COMMUNICATOR_COLUMNS,
		{ "bytes", "BYTES", COLUMN_RIGHT },
		{ "duration_ns", "TOOK", COLUMN_RIGHT | COLUMN_OPTIONAL },
	};
	const struct sample_instance *instance = &profile->sample.items[index];
	bool ranked = catalog->parties.items[profile->sampled].kind == PARTY_RANK;
	char title[VALUE_TEXT_SIZE], name[PARTY_TEXT_SIZE];

	snprintf(title, sizeof(title), "Instance %zu on %s%.159s: %.32s%s", index + 1,
		 ranked ? "rank " : "", party_format(catalog, profile->sampled, name),
		 instance->duration_ns ? value_string(value_duration(instance->duration_ns)) :
					 "unfinished",
		 instance->truncated ? "; only its first steps were kept" : "");
	print_object(printer, "", NULL);
	print_field(printer, "rank", NULL, value_party(catalog, profile->sampled, name));
	print_field(printer, "duration_ns", NULL,
		    value_if(instance->duration_ns, value_duration(instance->duration_ns)));
	print_field(printer, "truncated", NULL, value_bool(instance->truncated));
	print_table(printer,
		    &(struct table){ .key = "steps", .title = title, TABLE_COLUMNS(columns) });
	for (size_t i = 0; i < instance->step_count; i++)
		if (!print_row_skipped(printer))
			step_print_row(printer, catalog,
				       &profile->steps.items[instance->first_step + i]);
	print_table_end(printer);
	print_end(printer);
}

static void profile_print(struct printer *printer, const struct catalog *catalog,
			  const struct pattern_profile *profile)
{
	/* Instances tend to be alike, so text has the first alone, unless --top 0 asks for all. */
	size_t shown = printer->top && !printer->json ? 1 : SIZE_MAX;

	print_space(printer);
	print_line(printer, STYLE_BOLD, "Pattern %s, %s: %s instance%s",
		   catalog_text(catalog, profile->key.path),
		   layer_words[profile->key.layer] ?: "without messages",
		   value_string(value_count(profile->instances)), plural(profile->instances));
	print_object(printer, "", NULL);
	print_field(printer, "pattern", NULL, value_name(catalog, profile->key.path));
	print_field(printer, "layer", NULL, value_text(layer_words[profile->key.layer]));
	print_field(printer, "instances", NULL, value_count(profile->instances));
	print_list(printer, "histograms", NULL);
	for (enum pattern_metric metric = 0; metric < METRIC_COUNT; metric++)
		metric_print(printer, catalog, profile, metric);
	print_end(printer);
	print_list(printer, "sample", NULL);
	for (size_t i = 0; i < min_u64(profile->sample.count, shown); i++)
		instance_print(printer, catalog, profile, i);
	print_end(printer);
	print_end(printer);
}

void view_profiles(struct printer *printer, const struct summary *summary)
{
	if (!printer->json && !summary->catalog.selection.pattern)
		return;
	print_list(printer, "patterns", NULL);
	vector_for_each(profile, &summary->traffic.patterns.profiles)
		profile_print(printer, &summary->catalog, profile);
	print_end(printer);
}
