// SPDX-License-Identifier: MIT
#include "fabric/finding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const char *severity_name(enum severity severity)
{
	static const char *const names[SEVERITIES] = { "error", "warning", "note" };

	return names[severity];
}

static const char *PRINTF_LIKE(2, 0)
	findings_format(struct findings *findings, const char *format, va_list list)
{
	const char *kept = NULL;
	char *text;

	if (vasprintf(&text, format, list) >= 0) {
		kept = arena_string(&findings->arena, text);
		free(text);
	}
	findings->failed |= !kept;
	return kept ?: "";
}

const char *findings_text(struct findings *findings, const char *format, ...)
{
	const char *text;
	va_list list;

	va_start(list, format);
	text = findings_format(findings, format, list);
	va_end(list);
	return text;
}

struct finding *findings_add(struct findings *findings, const struct fabric *fabric,
			     const char *kind, enum severity severity, const char *format, ...)
{
	struct finding finding = { .kind = kind,
				   .severity = severity,
				   .fabric = fabric,
				   .node = FABRIC_NONE,
				   .sequence = (uint32_t)findings->list.count };
	va_list list;

	va_start(list, format);
	finding.message = findings_format(findings, format, list);
	va_end(list);
	if (!vector_push(&findings->list, finding))
		return &findings->list.items[findings->list.count - 1];
	findings->failed = true;
	return &findings->spare;
}

void findings_link(struct findings *findings, port_id channel, int lane)
{
	struct finding_link link = { channel, (int8_t)lane };

	if (!findings->failed)
		findings->failed =
			vector_push(&findings->list.items[findings->list.count - 1].links, link);
}

const char *findings_count(struct findings *findings, uint64_t count, const char *noun)
{
	char digits[24], grouped[32], *end = grouped;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	bool hisses = noun[strlen(noun) - 1] == 'h';

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	*end = '\0';
	return findings_text(findings, "%s %s%s", grouped, noun,
			     count == 1 ? "" :
			     hisses	? "es" :
					  "s");
}

const char *findings_port(struct findings *findings, const struct fabric *fabric, port_id port)
{
	if (!fabric_port(fabric, port)->number)
		return fabric_owner(fabric, port)->name;
	return findings_text(findings, "%s:%s", fabric_owner(fabric, port)->name,
			     fabric_port_label(fabric, port));
}

const char *findings_cable(struct findings *findings, const struct fabric *fabric, port_id port)
{
	return findings_text(findings, "%s - %s", findings_port(findings, fabric, port),
			     findings_port(findings, fabric, fabric_port(fabric, port)->peer));
}

const char *findings_rate(struct findings *findings, const struct fabric_link *link)
{
	const char *width = link->width ? findings_text(findings, "%ux", link->width) : "";
	const char *name = findings_text(findings, "%s%s%s", width,
					 *width && link->speed ? " " : "", link->speed ?: "");

	if (!link->bits_per_second)
		return name;
	return findings_text(findings, "%s%s%.4g Gb/s%s", name, *name ? " (" : "",
			     (double)link->bits_per_second / 1e9, *name ? ")" : "");
}

static int finding_compare(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->severity != b->severity)
		return a->severity < b->severity ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

int findings_finish(struct findings *findings, const char *const *kinds)
{
	vector_for_each(finding, &findings->list)
		while (kinds[finding->rank] && strcmp(kinds[finding->rank], finding->kind) != 0)
			finding->rank++;
	if (findings->list.count)
		qsort(findings->list.items, findings->list.count, sizeof(*findings->list.items),
		      finding_compare);
	return findings->failed ? -ENOMEM : 0;
}

void findings_free(struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		vector_free(&finding->links);
	vector_free(&findings->list);
	arena_free(&findings->arena);
}
