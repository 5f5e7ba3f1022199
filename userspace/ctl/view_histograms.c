// SPDX-License-Identifier: MIT
/* Traffic as it was recorded: by operation, by bucket and by time. */
#include "ctl/text.h"
#include "ctl/view.h"

#define OPERATION_TEXT_SIZE 80

static const char *operation_word(const struct operation *operation)
{
	return op_words[operation->key.op] ?: "any";
}

static const char *direction_word(const struct operation *operation)
{
	return operation->key.inbound ? "inbound" : "outbound";
}

/* "send", "allreduce" or "any inbound". */
static const char *operation_format(const struct catalog *catalog,
				    const struct operation *operation,
				    char text[OPERATION_TEXT_SIZE])
{
	const char *word = catalog_text(catalog, operation->key.call);
	bool implied = operation->key.op &&
		       operation->key.inbound == (operation->key.op == VERNIER__OP__OP_RECV);

	snprintf(text, OPERATION_TEXT_SIZE, "%.64s%s%s", *word ? word : operation_word(operation),
		 implied ? "" : " ", implied ? "" : direction_word(operation));
	return text;
}

/* clang-format off */
#define OPERATION_COLUMNS \
	{ "layer", "LAYER", 0 }, \
	{ "op", NULL, 0 }, \
	{ "direction", NULL, 0 }, \
	{ "call", NULL, 0 }, \
	{ NULL, "OP", 0 }
/* clang-format on */

#define OPERATION_VALUES(catalog, layer, operation, text)                                          \
	value_text(layer_word(layer)), value_text(operation_word(operation)),                      \
		value_text(direction_word(operation)), value_name(catalog, (operation)->key.call), \
		value_text(operation_format(catalog, operation, text))

void view_operations(struct printer *printer, const struct summary *summary, const char *key,
		     const char *title)
{
	static const struct column columns[] = {
		OPERATION_COLUMNS,
		{ "messages", "MESSAGES", COLUMN_RIGHT },
		{ "bytes", "BYTES", COLUMN_RIGHT },
		{ NULL, "MEAN", COLUMN_RIGHT },
		{ "mean_duration_ns", "MEAN TIME", COLUMN_RIGHT | COLUMN_OPTIONAL },
	};

	print_table(printer, &(struct table){ .key = key,
					      .title = title,
					      TABLE_COLUMNS(columns),
					      .empty = *title ? NULL : NO_MESSAGES });
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		print_table_section(printer);
		vector_for_each(operation, &summary->traffic.layers[layer].operations) {
			char text[OPERATION_TEXT_SIZE];
			struct value values[] = {
				OPERATION_VALUES(&summary->catalog, layer, operation, text),
				value_count(operation->total.count),
				value_bytes(operation->total.sum),
				value_mean(VALUE_BYTES, operation->total),
				value_mean(VALUE_DURATION, operation->duration),
			};

			print_row(printer, values);
		}
	}
	print_table_end(printer);
}

/* The least value of bucket @index, which JSON gives; text gives the edge below it. */
static uint64_t bucket_least(const struct buckets *buckets, uint32_t index)
{
	return index ? buckets_upper_edge(buckets, index - 1) + 1 : 0;
}

static uint64_t histogram_peak(const struct histogram *histogram)
{
	uint64_t peak = 0;

	for (uint32_t i = 0; i < histogram->length; i++)
		peak = max_u64(peak, histogram->items[i].count);
	return peak;
}

void view_buckets(struct printer *printer, const struct histogram *histogram,
		  const struct buckets *buckets, enum value_type unit, struct value *values,
		  size_t before)
{
	uint64_t total = histogram_total(histogram).count, peak = histogram_peak(histogram);

	for (uint32_t i = 0; i < histogram->length; i++) {
		uint64_t least = bucket_least(buckets, histogram->first + i);
		uint64_t most = buckets_upper_edge(buckets, histogram->first + i);
		struct bucket bucket = histogram->items[i];
		struct value *value = values + before;

		if (!bucket.count)
			continue;
		*value++ = value_number(least);
		*value++ = least ? value_of(unit, least - 1) : value_null("");
		*value++ = value_if(most != UINT64_MAX, value_of(unit, most));
		*value++ = value_count(bucket.count);
		*value++ = value_share(VALUE_SHARE, bucket.count, total);
		*value++ = value_of(unit, bucket.sum);
		*value = value_share(VALUE_BAR, bucket.count, peak);
		print_row(printer, values);
	}
}

static const struct buckets *operation_buckets(const struct traffic *traffic,
					       const struct operation *operation)
{
	return operation->key.scale ? scales_get(&traffic->catalog->scales, operation->key.scale) :
				      &traffic->size_buckets;
}

static const struct column size_columns[] = {
	OPERATION_COLUMNS,
	{ "pattern", "PATTERN", COLUMN_OPTIONAL },
	BUCKET_COLUMNS("min_bytes", "max_bytes", "messages", "MESSAGES", "bytes", "BYTES"),
};

static void sizes_print(struct printer *printer, const struct traffic *traffic, size_t layer,
			const struct operations *operations)
{
	vector_for_each(operation, operations) {
		char text[OPERATION_TEXT_SIZE];
		struct value values[ARRAY_SIZE(size_columns)] = {
			OPERATION_VALUES(traffic->catalog, layer, operation, text),
			value_name(traffic->catalog, operation->key.pattern),
		};

		print_table_section(printer);
		view_buckets(printer, &operation->sizes, operation_buckets(traffic, operation),
			     VALUE_BYTES, values, ARRAY_SIZE(size_columns) - BUCKET_COLUMN_COUNT);
	}
}

void view_sizes(struct printer *printer, const struct summary *summary)
{
	const struct traffic *traffic = &summary->traffic;

	print_table(printer, &(struct table){ .key = "rows",
					      .title = "",
					      TABLE_COLUMNS(size_columns),
					      .empty = NO_MESSAGES });
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		sizes_print(printer, traffic, layer, &traffic->layers[layer].operations);
		sizes_print(printer, traffic, layer, &traffic->layers[layer].apart);
	}
	print_table_end(printer);
}

struct metric {
	const char *word;
	const char *title;
	enum value_type unit;
	const struct histogram *histogram;
	const struct buckets *buckets;
};

/* clang-format off */
#define OPERATION_METRICS(traffic, operation) { \
	{ "size", "Sizes", VALUE_BYTES, &(operation)->sizes, operation_buckets(traffic, operation) }, \
	{ "duration", "Durations", VALUE_DURATION, &(operation)->durations, &(traffic)->time_buckets }, \
	{ "gap", "Gaps", VALUE_DURATION, &(operation)->gaps, &(traffic)->time_buckets } }
/* clang-format on */

static void metric_print(struct printer *printer, const struct catalog *catalog, size_t layer,
			 const struct operation *operation, const struct metric *metric)
{
	static const struct column columns[] = { BUCKET_COLUMNS("min", "max", "messages",
								"MESSAGES", "sum", "TOTAL") };
	struct bucket total = histogram_total(metric->histogram);
	char text[OPERATION_TEXT_SIZE], title[VALUE_TEXT_SIZE];
	struct value values[BUCKET_COLUMN_COUNT];

	if (!total.count)
		return;
	snprintf(title, sizeof(title), "%s of %s %s%s%.255s: %.32s message%s, mean %.32s",
		 metric->title, layer_word(layer), operation_format(catalog, operation, text),
		 operation->key.pattern ? " in " : "",
		 catalog_text(catalog, operation->key.pattern),
		 value_string(value_count(total.count)), plural(total.count),
		 value_string(value_mean(metric->unit, total)));
	print_object(printer, "", NULL);
	print_field(printer, "layer", NULL, value_text(layer_word(layer)));
	print_field(printer, "op", NULL, value_text(operation_word(operation)));
	print_field(printer, "direction", NULL, value_text(direction_word(operation)));
	print_field(printer, "call", NULL, value_name(catalog, operation->key.call));
	print_field(printer, "pattern", NULL, value_name(catalog, operation->key.pattern));
	print_field(printer, "metric", NULL, value_text(metric->word));
	print_table(printer, &(struct table){ .key = "buckets",
					      .title = title,
					      TABLE_COLUMNS(columns),
					      .uncut = true });
	view_buckets(printer, metric->histogram, metric->buckets, metric->unit, values, 0);
	print_table_end(printer);
	print_end(printer);
}

static const struct column bucket_columns[] = {
	OPERATION_COLUMNS,
	{ "pattern", "PATTERN", COLUMN_OPTIONAL },
	{ "metric", "METRIC", 0 },
	BUCKET_COLUMNS("min", "max", "messages", "MESSAGES", "sum", "TOTAL"),
};

static void buckets_print(struct printer *printer, const struct traffic *traffic, size_t layer,
			  const struct operation *operation)
{
	const struct metric metrics[] = OPERATION_METRICS(traffic, operation);
	char text[OPERATION_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		struct value values[ARRAY_SIZE(bucket_columns)] = {
			OPERATION_VALUES(traffic->catalog, layer, operation, text),
			value_name(traffic->catalog, operation->key.pattern),
			value_text(metrics[i].word),
		};

		view_buckets(printer, metrics[i].histogram, metrics[i].buckets, metrics[i].unit,
			     values, ARRAY_SIZE(bucket_columns) - BUCKET_COLUMN_COUNT);
	}
}

void view_pattern_buckets(struct printer *printer, const struct summary *summary)
{
	print_table(printer, &(struct table){ "rows", "", TABLE_COLUMNS(bucket_columns) });
	for (size_t layer = 0; layer < LAYER_COUNT; layer++)
		vector_for_each(operation, &summary->traffic.layers[layer].by_pattern)
			buckets_print(printer, &summary->traffic, layer, operation);
	print_table_end(printer);
}

void view_pattern_histograms(struct printer *printer, const struct summary *summary, size_t layer,
			     name_id pattern)
{
	const struct traffic *traffic = &summary->traffic;

	vector_for_each(operation, &traffic->layers[layer].by_pattern) {
		const struct metric metrics[] = OPERATION_METRICS(traffic, operation);

		/* Sizes and durations, of what was sent. */
		for (size_t i = 0;
		     i < 2 && operation->key.pattern == pattern && !operation->key.inbound; i++)
			metric_print(printer, &summary->catalog, layer, operation, &metrics[i]);
	}
}

/* A program has many kinds of collective, and their table says enough until they are asked for. */
static bool operation_is_drawn(const struct printer *printer, const struct selection *selection,
			       const struct operation *operation)
{
	return printer->json || selection->op || !operation->key.call;
}

void view_histograms(struct printer *printer, const struct summary *summary)
{
	const struct traffic *traffic = &summary->traffic;

	print_list(printer, "histograms", NULL);
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		vector_for_each(operation, &traffic->layers[layer].operations) {
			const struct metric metrics[] = OPERATION_METRICS(traffic, operation);

			if (!operation_is_drawn(printer, &summary->catalog.selection, operation))
				continue;
			for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
				metric_print(printer, &summary->catalog, layer, operation,
					     &metrics[i]);
		}
		vector_for_each(operation, &traffic->layers[layer].apart) {
			const struct metric metric = { "size", "Sizes", VALUE_BYTES,
						       &operation->sizes,
						       operation_buckets(traffic, operation) };

			if (operation_is_drawn(printer, &summary->catalog.selection, operation))
				metric_print(printer, &summary->catalog, layer, operation, &metric);
		}
	}
	print_end(printer);
}

static void timeline_draw(struct printer *printer, const struct activity *timeline, size_t layer)
{
	static const char *const blocks[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const letters[] = { ".", "_", "_", "-", "-", "=", "=", "#", "#" };
	const char *const *levels = text_is_unicode() ? blocks : letters;
	uint64_t peak = 0;

	for (size_t i = 0; i < timeline->count; i++)
		peak = max_u64(peak, timeline->windows[i].sum);
	print_space(printer);
	print_line(printer, STYLE_BOLD, "Bytes sent over time, %s", layer_word(layer));
	print_span(printer, STYLE_PLAIN, "  ");
	for (size_t i = 0; i < timeline->count; i++) {
		struct bucket window = timeline->windows[i];
		size_t level = 1 + (size_t)((double)window.sum / (double)(peak ?: 1) * 7);

		print_span(printer, window.count ? STYLE_CHART : STYLE_DIM,
			   levels[window.count ? level : 0]);
	}
	print_newline(printer);
	print_line(printer, STYLE_DIM, "  from %s, %s a column; the highest is %s/s",
		   value_string(value_time(timeline->first * timeline->width_ns)),
		   value_string(value_duration(timeline->width_ns)),
		   value_string(value_bytes(peak / (timeline->width_ns / NS_PER_SECOND))));
}

void view_timelines(struct printer *printer, const struct summary *summary)
{
	static const struct column columns[] = { { "messages", NULL, 0 }, { "bytes", NULL, 0 } };

	print_list(printer, "timelines", NULL);
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		const struct activity *timeline = &summary->details.timelines[layer];

		if (!timeline->count || !summary->traffic.layers[layer].observed)
			continue;
		timeline_draw(printer, timeline, layer);
		print_object(printer, "", NULL);
		print_field(printer, "layer", NULL, value_text(layer_word(layer)));
		print_field(printer, "start_ns", NULL,
			    value_number(timeline->first * timeline->width_ns));
		print_field(printer, "width_ns", NULL, value_duration(timeline->width_ns));
		print_table(printer, &(struct table){ .key = "windows",
						      TABLE_COLUMNS(columns),
						      .uncut = true });
		for (size_t i = 0; i < timeline->count; i++)
			print_row(printer,
				  (struct value[]){ value_count(timeline->windows[i].count),
						    value_bytes(timeline->windows[i].sum) });
		print_table_end(printer);
		print_end(printer);
	}
	print_end(printer);
}
