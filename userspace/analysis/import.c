// SPDX-License-Identifier: MIT
#include "analysis/import.h"

#include <ctype.h>
#include <errno.h>

#include "analysis/import_private.h"
#include "analysis/order.h"
#include "analysis/ranges.h"
#include "core/csv.h"
#include "core/hostlist.h"
#include "core/text.h"

#define GUID_DIGITS 16

enum { SRC, DST, MESSAGES, BYTES, SRC_HOST, DST_HOST };

static const struct csv_column columns[] = {
	[SRC] = { "src", false },	    [DST] = { "dst", false },
	[MESSAGES] = { "messages", false }, [BYTES] = { "bytes", false },
	[SRC_HOST] = { "src_host", true },  [DST_HOST] = { "dst_host", true },
};

struct reading {
	struct import import;
	struct csv csv;
	bool named; /* ends are names, and until they are numbered the rows hold their ids */
	unsigned int first_line;
	struct bucket total;
	VECTOR(name_id) listed; /* by --hosts */
};

/* A number in any form, whole or not. "3,4" is a switch, and "10.0.0.1" an address. */
static bool text_is_rank(const char *text)
{
	char *end;

	if (text[strspn(text, "0123456789+-.eE")] ||
	    (strlen(text) == GUID_DIGITS && !strchr(text, '.')))
		return false;
	(void)strtod(text, &end);
	return !*end;
}

/* Host names are the same in any letter case. */
static int name_take(struct reading *reading, const char *text, name_id *id, struct error *error)
{
	char name[HOSTLIST_MAX_NAME_BYTES + 1];
	size_t length = strlen(text);

	if (length >= sizeof(name))
		return error_set(error, -EINVAL, "a name is longer than %zu bytes",
				 sizeof(name) - 1);
	if (text_clean_length(text) < length)
		return error_set(error, -EINVAL,
				 "a name holds a control character, or is not UTF-8");
	for (size_t i = 0; i <= length; i++)
		name[i] = (char)(isascii(text[i]) ? tolower(text[i]) : text[i]);
	*id = names_add(&reading->import.names, name);
	return reading->import.names.failed ? error_no_memory(error) : 0;
}

static int rank_take(struct reading *reading, size_t column, uint32_t *rank, struct error *error)
{
	const struct csv *csv = &reading->csv;
	struct import *import = &reading->import;
	name_id host = 0, *known;
	uint64_t number;
	int status;

	status = csv_number(csv, column, &number, error) ?:
							   lines_blame(csv->lines,
								       name_take(reading, csv->values[SRC_HOST + column], &host,
										 error),
								       error);
	if (status)
		return status;
	if (number >= RANKS_MAX)
		return lines_error(csv->lines, error,
				   "%s: rank %s is past the limit of 1,048,576 ranks",
				   columns[column].name, csv->values[column]);
	*rank = (uint32_t)number;
	while (import->hosts.count <= number)
		if (vector_push(&import->hosts, 0))
			return error_no_memory(error);
	known = &import->hosts.items[number];
	if (host && *known && host != *known)
		return lines_error(csv->lines, error, "rank %u is on %s here, and on %s above",
				   *rank, names_text(&import->names, host),
				   names_text(&import->names, *known));
	*known = host ?: *known;
	return 0;
}

static int end_take(struct reading *reading, size_t column, uint32_t *end, struct error *error)
{
	const struct csv *csv = &reading->csv;
	const char *text = csv->values[column];
	int status;

	if (!reading->first_line) {
		reading->first_line = csv->lines->number;
		reading->named = !text_is_rank(text);
	}
	if (reading->named == text_is_rank(text))
		return lines_error(csv->lines, error,
				   "%s: \"%.64s\" is a %s, and line %u began with a %s; give ranks "
				   "alone or names alone",
				   columns[column].name, text, reading->named ? "rank" : "name",
				   reading->first_line, reading->named ? "name" : "rank");
	if (!reading->named)
		return rank_take(reading, column, end, error);
	status = lines_blame(csv->lines, name_take(reading, text, end, error), error);
	if (!status && *end > RANKS_MAX)
		return lines_error(csv->lines, error, "there are more than 1,048,576 names");
	return status;
}

static int row_take(struct reading *reading, struct error *error)
{
	const struct csv *csv = &reading->csv;
	struct bucket *total = &reading->total;
	struct import_row row = { 0 };
	int status = 0;

	for (size_t column = SRC; !status && column <= DST; column++)
		status = end_take(reading, column, &row.ends[column], error);
	status = status ?: csv_number(csv, MESSAGES, &row.amount.count, error);
	status = status ?: csv_number(csv, BYTES, &row.amount.sum, error);
	if (status)
		return status;
	if (row.amount.sum && !row.amount.count)
		return lines_error(
			csv->lines, error,
			"there are bytes and no messages; write 1 if their number is unknown");
	if (__builtin_add_overflow(total->count, row.amount.count, &total->count) ||
	    __builtin_add_overflow(total->sum, row.amount.sum, &total->sum))
		return lines_error(csv->lines, error, "the total no longer fits in 64 bits");
	return row.amount.count && vector_push(&reading->import.rows, row) ?
		       error_no_memory(error) :
		       0;
}

static int name_compare(const void *left, const void *right, void *names)
{
	return names_compare(names, *(const name_id *)left, *(const name_id *)right);
}

static int names_number(struct import *import)
{
	size_t count = import->names.texts.count;
	uint32_t *ranks = calloc(count + 1, sizeof(*ranks));

	if (!ranks || vector_reserve(&import->hosts, count)) {
		free(ranks);
		return -ENOMEM;
	}
	for (name_id id = 1; id <= count; id++)
		import->hosts.items[import->hosts.count++] = id;
	vector_sort(&import->hosts, name_compare, &import->names);
	for (uint32_t rank = 0; rank < count; rank++)
		ranks[import->hosts.items[rank]] = rank;
	vector_for_each(row, &import->rows) {
		row->ends[0] = ranks[row->ends[0]];
		row->ends[1] = ranks[row->ends[1]];
	}
	free(ranks);
	return 0;
}

static int host_visit(void *context, const char *name, struct error *error)
{
	struct reading *reading = context;
	name_id id = 0;
	int status = name_take(reading, name, &id, error);

	return status ?: vector_push(&reading->listed, id) ? error_no_memory(error) : 0;
}

static int hosts_fill(struct reading *reading, const char *list, struct error *error)
{
	struct import *import = &reading->import;
	size_t ranks = import->hosts.count, hosts;
	int status;

	if (import->names.texts.count)
		return error_set(error, -EINVAL, "%s names its hosts itself; leave out --hosts",
				 reading->csv.lines->name);
	status = hostlist_expand(list, host_visit, reading, error);
	if (status)
		return status;
	hosts = reading->listed.count;
	if (!hosts || (ranks > hosts && ranks % hosts))
		return error_set(
			error, -EINVAL,
			"%zu ranks do not fill %zu hosts evenly; give the columns src_host "
			"and dst_host",
			ranks, hosts);
	for (size_t rank = 0; rank < ranks; rank++)
		import->hosts.items[rank] = reading->listed.items[rank / max_u64(ranks / hosts, 1)];
	return 0;
}

static int row_compare(const void *left, const void *right, void *unused)
{
	const struct import_row *a = left, *b = right;
	int order = compare_u64(a->ends[0], b->ends[0]) ?: compare_u64(a->ends[1], b->ends[1]);

	order = order ?: compare_u64(a->amount.count, b->amount.count);
	return order ?: compare_u64(a->amount.sum, b->amount.sum);
}

static int reading_run(struct reading *reading, struct lines *lines,
		       const struct import_options *options, struct error *error)
{
	int status = csv_begin(&reading->csv, lines, columns, ARRAY_SIZE(columns), error);

	while (!status && (status = csv_next(&reading->csv, error)) > 0)
		status = row_take(reading, error);
	if (status)
		return status;
	if (!reading->first_line)
		return error_set(error, -EINVAL, "%s: there is no row under the header",
				 lines->name);
	if (reading->named && names_number(&reading->import))
		return error_no_memory(error);
	vector_sort(&reading->import.rows, row_compare, NULL);
	return options->hosts ? hosts_fill(reading, options->hosts, error) : 0;
}

int import_matrix(struct dump *dump, struct lines *lines, const struct import_options *options,
		  struct error *error)
{
	struct reading reading = { 0 };
	int status = reading_run(&reading, lines, options, error) ?:
			     import_encode(&reading.import, options->job, dump, error);

	csv_free(&reading.csv);
	vector_free(&reading.listed);
	vector_free(&reading.import.rows);
	vector_free(&reading.import.hosts);
	names_free(&reading.import.names);
	return status;
}
