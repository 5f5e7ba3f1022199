// SPDX-License-Identifier: MIT
#include "core/metrics.h"

#include <errno.h>
#include <string.h>

#include "core/builder.h"
#include "core/text.h"

#define MAX_CLASSIC_EDGES 32
#define CLASSIC_EDGES 15 /* each four times the one before */
#define LOWEST_BYTES 4
#define LOWEST_NS 256
/* A native bucket's edge is a power of two, and 2^-30 s is the one nearest a nanosecond. */
#define NS_EXPONENT 30

static void label_write(FILE *stream, const char *text)
{
	for (;;) {
		for (const char *end = text + text_clean_length(text); text < end; text++) {
			if (*text == '"' || *text == '\\')
				putc_unlocked('\\', stream);
			putc_unlocked(*text, stream);
		}
		if (!*text++)
			return;
		putc_unlocked('?', stream);
	}
}

static void line_write(struct metrics *metrics, const char *suffix, const char *const *labels,
		       const char *edge, double value)
{
	static const char *const types[] = { [METRIC_COUNTER] = "counter",
					     [METRIC_GAUGE] = "gauge",
					     [METRIC_HISTOGRAM] = "histogram" };
	FILE *stream = metrics->stream;
	char separator = '{';

	if (!metrics->announced)
		fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", metrics->name, metrics->help,
			metrics->name, types[metrics->type]);
	metrics->announced = true;
	fprintf(stream, "%s%s", metrics->name, suffix);
	for (; *labels; labels += 2) {
		if (!*labels[1])
			continue;
		fprintf(stream, "%c%s=\"", separator, labels[0]);
		label_write(stream, labels[1]);
		putc_unlocked('"', stream);
		separator = ',';
	}
	if (edge)
		fprintf(stream, "%cle=\"%s\"", separator, edge);
	fprintf(stream, "%s %.16g\n", edge || separator == ',' ? "}" : "", value);
}

/* NULL when out of memory. */
static Exposed__Metric *sample_add(struct metrics *metrics, const char *const *labels)
{
	Exposed__Metric *sample = builder_new(&metrics->arena, &exposed__metric__descriptor);
	size_t count = 0, room = 0;

	while (labels[2 * count])
		count++;
	if (sample)
		sample->labels =
			builder_list(&metrics->arena, &exposed__label__descriptor, count, &room);
	for (size_t i = 0; i < room; i++) {
		char *value = arena_string(&metrics->arena, labels[2 * i + 1]);

		if (!value || !*value)
			continue;
		text_repair(value);
		sample->labels[sample->n_labels]->name = (char *)labels[2 * i];
		sample->labels[sample->n_labels++]->value = value;
	}
	metrics->failed |= !sample || vector_push(&metrics->samples, sample);
	return sample;
}

static void family_end(struct metrics *metrics)
{
	Exposed__Family family = EXPOSED__FAMILY__INIT;
	uint8_t *bytes;
	size_t size;

	family.name = (char *)metrics->name;
	family.help = (char *)metrics->help;
	family.type = metrics->type;
	family.metrics = metrics->samples.items;
	family.n_metrics = metrics->samples.count;
	if (family.n_metrics && !metrics->failed && !metrics->arena.failed) {
		size = exposed__family__get_packed_size(&family);
		bytes = arena_array(&metrics->arena, size, 1);
		for (size_t rest = size; bytes && rest; rest >>= 7)
			fputc((int)(rest & 0x7f) | (rest > 0x7f ? 0x80 : 0), metrics->stream);
		if (bytes)
			fwrite(bytes, 1, exposed__family__pack(&family, bytes), metrics->stream);
	}
	metrics->failed |= metrics->arena.failed;
	metrics->samples.count = 0;
	arena_free(&metrics->arena);
}

void metrics_family(struct metrics *metrics, enum metric_type type, const char *name,
		    const char *help)
{
	family_end(metrics);
	metrics->name = name;
	metrics->help = help;
	metrics->type = type;
	metrics->announced = false;
}

void metrics_sample(struct metrics *metrics, const char *const *labels, double value)
{
	Exposed__Metric *sample;
	Exposed__Number *number;

	if (!metrics->protobuf) {
		line_write(metrics, "", labels, NULL, value);
		return;
	}
	sample = sample_add(metrics, labels);
	number = builder_new(&metrics->arena, &exposed__number__descriptor);
	if (!sample || !number)
		return;
	number->value = value;
	*(metrics->type == METRIC_COUNTER ? &sample->counter : &sample->gauge) = number;
}

void metrics_single(struct metrics *metrics, enum metric_type type, const char *name,
		    const char *help, double value)
{
	metrics_family(metrics, type, name, help);
	metrics_sample(metrics, NO_LABELS, value);
}

static double in_base_unit(const struct metric_histogram *source, uint64_t value)
{
	return (double)value / (source->nanoseconds ? (double)NS_PER_SECOND : 1);
}

static bool source_is_whole(const struct metric_histogram *source)
{
	return histogram_total(source->histogram).count == source->total.count;
}

/* The same edges on every node, whatever its scale, so that their histograms can be summed. */
static size_t classic_fill(const struct metric_histogram *source,
			   Exposed__Bucket rows[MAX_CLASSIC_EDGES])
{
	const struct histogram *histogram = source->histogram;
	const struct buckets *buckets = source->buckets;
	const size_t count = buckets->edge_count ?: CLASSIC_EDGES;
	uint64_t below = 0;
	uint32_t next = 0;

	if (count > MAX_CLASSIC_EDGES || !source_is_whole(source))
		return 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t edge = buckets->edge_count ?
					buckets->edges[i] :
					(uint64_t)(source->nanoseconds ? LOWEST_NS : LOWEST_BYTES)
						<< 2 * i;

		for (; next < histogram->length &&
		       buckets_upper_edge(buckets, histogram->first + next) <= edge;
		     next++)
			below += histogram->items[next].count;
		exposed__bucket__init(&rows[i]);
		rows[i].cumulative_count = below;
		rows[i].upper_bound = in_base_unit(source, edge);
	}
	return count;
}

/* Bucket n is the native one of index n - 1, and bucket 0 holds zero. */
static void native_fill(Exposed__Histogram *message, const struct metric_histogram *source,
			struct arena *arena)
{
	const struct histogram *histogram = source->histogram;
	const uint32_t skipped = histogram->length && !histogram->first;
	const size_t count = histogram->length - skipped;
	const int32_t scale = (int32_t)source->buckets->scale;
	uint64_t previous = 0;

	message->has_schema = message->has_zero_threshold = message->has_zero_count = true;
	message->schema = scale;
	message->zero_threshold = 0x1p-128;
	message->zero_count = skipped ? histogram->items[0].count : 0;
	message->spans =
		builder_list(arena, &exposed__span__descriptor, count > 0, &message->n_spans);
	message->deltas = arena_array(arena, count + 1, sizeof(*message->deltas));
	if (!message->n_spans || !message->deltas)
		return;
	message->spans[0]->offset = (int32_t)(histogram->first + skipped) - 1 -
				    (source->nanoseconds ? NS_EXPONENT << scale : 0);
	message->spans[0]->length = (uint32_t)count;
	for (const struct bucket *item = histogram->items + skipped; message->n_deltas < count;
	     item++) {
		message->deltas[message->n_deltas++] = (int64_t)(item->count - previous);
		previous = item->count;
	}
}

static void histogram_add_message(struct metrics *metrics, const char *const *labels,
				  const struct metric_histogram *source,
				  const Exposed__Bucket *rows, size_t count)
{
	Exposed__Histogram *message = builder_new(&metrics->arena, &exposed__histogram__descriptor);
	Exposed__Metric *sample = sample_add(metrics, labels);

	if (!message || !sample)
		return;
	sample->histogram = message;
	message->count = source->total.count;
	message->sum = in_base_unit(source, source->total.sum);
	message->buckets = builder_list(&metrics->arena, &exposed__bucket__descriptor, count,
					&message->n_buckets);
	for (size_t i = 0; i < message->n_buckets; i++)
		*message->buckets[i] = rows[i];
	if (source_is_whole(source) && !source->buckets->edge_count)
		native_fill(message, source, &metrics->arena);
}

void metrics_histogram(struct metrics *metrics, const char *const *labels,
		       const struct metric_histogram *source)
{
	Exposed__Bucket rows[MAX_CLASSIC_EDGES];
	const size_t count = classic_fill(source, rows);
	char edge[32];

	if (metrics->protobuf) {
		histogram_add_message(metrics, labels, source, rows, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		snprintf(edge, sizeof(edge), "%.15g", rows[i].upper_bound);
		line_write(metrics, "_bucket", labels, edge, (double)rows[i].cumulative_count);
	}
	line_write(metrics, "_bucket", labels, "+Inf", (double)source->total.count);
	line_write(metrics, "_sum", labels, NULL, in_base_unit(source, source->total.sum));
	line_write(metrics, "_count", labels, NULL, (double)source->total.count);
}

int metrics_finish(struct metrics *metrics)
{
	family_end(metrics);
	vector_free(&metrics->samples);
	return metrics->failed ? -ENOMEM : 0;
}
