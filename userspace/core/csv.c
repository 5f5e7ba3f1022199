// SPDX-License-Identifier: MIT
#include "core/csv.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "core/text.h"

#define SEPARATORS ",;\t|"
#define ABSENT SIZE_MAX

static const char *blanks_skip(const char *text, char separator)
{
	return text + strspn(text, separator == '\t' ? " " : " \t");
}

static const char *field_text(const struct csv *csv, size_t position)
{
	if (position >= csv->fields.count)
		return "";
	return blanks_skip(csv->row.items + csv->fields.items[position], '\0');
}

static void field_end(struct csv *csv)
{
	char *field = csv->row.items + csv->fields.items[csv->fields.count - 1], *end = field;

	csv->row.items[csv->row.count++] = '\0';
	for (const char *at = blanks_skip(field, '\0'); *at; at = blanks_skip(at + 1, '\0'))
		end = field + (at - field) + 1;
	*end = '\0';
}

/* Add the fields of @line to the row. @quoted: a quote is open, before and after. */
static int line_split(struct csv *csv, const char *line, bool *quoted)
{
	if (vector_reserve(&csv->row, csv->row.count + strlen(line) + 1))
		return -ENOMEM;
	for (;; line++) {
		if (!*quoted) {
			if (vector_push(&csv->fields, csv->row.count))
				return -ENOMEM;
			line = blanks_skip(line, csv->separator);
			*quoted = *line == '"';
			line += *quoted;
		}
		for (; *line && (*quoted || *line != csv->separator); line++) {
			if (*quoted && *line == '"' && line[1] != '"') {
				*quoted = false;
				continue;
			}
			line += *quoted && *line == '"';
			csv->row.items[csv->row.count++] = *line;
		}
		if (*quoted) {
			csv->row.items[csv->row.count++] = ' ';
			return 0;
		}
		field_end(csv);
		if (!*line)
			return 0;
	}
}

static bool name_matches(const char *field, const char *name)
{
	for (;; field++, name++) {
		field += strspn(field, " _-");
		name += strspn(name, " _-");
		if (tolower((unsigned char)*field) != *name || !*name)
			return !*field && !*name;
	}
}

/* The first field from @position on that names @column. */
static size_t column_find(const struct csv *csv, size_t column, size_t position)
{
	for (; position < csv->fields.count; position++)
		if (name_matches(field_text(csv, position), csv->columns[column].name))
			return position;
	return ABSENT;
}

/* Take @line as the header. Returns how many required columns it lacks, the first in @lacking. */
static size_t header_try(struct csv *csv, const char *line, const char **lacking)
{
	bool quoted = false;
	size_t count = 0;

	csv->row.count = csv->fields.count = 0;
	if (line_split(csv, line + (*line == '#'), &quoted) || quoted)
		return SIZE_MAX;
	csv->width = csv->fields.count;
	for (size_t i = 0; i < csv->column_count; i++) {
		csv->positions[i] = column_find(csv, i, 0);
		if (csv->positions[i] == ABSENT && !csv->columns[i].optional && !count++)
			*lacking = csv->columns[i].name;
	}
	return count;
}

/* The same with whichever separator does best. */
static size_t header_match(struct csv *csv, const char *line, const char **lacking)
{
	size_t fewest = SIZE_MAX;

	for (const char *separator = SEPARATORS; *separator && fewest; separator++) {
		const char *name = NULL;
		size_t count;

		csv->separator = *separator;
		count = header_try(csv, line, &name);
		if (count < fewest) {
			fewest = count;
			*lacking = name;
		}
	}
	return fewest;
}

bool csv_is_header(const char *line, const struct csv_column *columns, size_t count)
{
	struct csv csv = { .columns = columns, .column_count = count };
	const char *lacking;
	bool found = !header_match(&csv, line, &lacking);

	csv_free(&csv);
	return found;
}

static int header_check(const struct csv *csv, struct error *error)
{
	for (size_t i = 0; i < csv->column_count; i++)
		if (csv->positions[i] != ABSENT &&
		    column_find(csv, i, csv->positions[i] + 1) != ABSENT)
			return lines_error(csv->lines, error,
					   "two columns are named \"%s\"; rename one",
					   csv->columns[i].name);
	return 0;
}

int csv_begin(struct csv *csv, struct lines *lines, const struct csv_column *columns, size_t count,
	      struct error *error)
{
	struct lines nearest = { .name = lines->name, .number = 1 };
	const char *lacking = NULL;
	size_t fewest = 0;
	char names[256] = "";
	int status;

	*csv = (struct csv){ .lines = lines, .columns = columns, .column_count = count };
	for (size_t i = 0; i < count; i++)
		if (!columns[i].optional)
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
				 fewest++ ? "," : "", columns[i].name);
	while ((status = lines_next(lines, error)) > 0) {
		const char *name = NULL;
		size_t missing = header_match(csv, lines->text, &name);

		if (!missing)
			return header_check(csv, error);
		if (missing < fewest) {
			fewest = missing;
			lacking = name;
			nearest.number = lines->number;
		}
	}
	if (status)
		return status;
	if (lacking)
		return lines_error(&nearest, error, "the header has no column \"%s\"; it needs %s",
				   lacking, names);
	return lines_error(&nearest, error, "found no header; begin with the line %s", names);
}

void csv_free(struct csv *csv)
{
	vector_free(&csv->row);
	vector_free(&csv->fields);
}

/* What a spreadsheet writes where a formula failed. It begins as a comment does. */
static bool text_is_formula_error(const char *text)
{
	static const char *const errors[] = { "#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
					      "#NUM!",	 "#REF!", "#VALUE!" };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (!strncmp(text, errors[i], strlen(errors[i])))
			return true;
	return false;
}

/* A quoted field can span lines. */
static int row_read(struct csv *csv, struct error *error)
{
	struct lines *lines = csv->lines, first = { .name = lines->name };
	bool quoted = false;
	int status;

	csv->row.count = csv->fields.count = 0;
	while ((status = lines_next(lines, error)) > 0 && csv->row.count <= LINES_MAX_BYTES) {
		const char *start = blanks_skip(lines->text, '\0');

		if (!quoted && *start == '#' && !text_is_formula_error(start))
			continue;
		if (!quoted)
			first.number = lines->number;
		if (line_split(csv, lines->text, &quoted))
			return error_no_memory(error);
		if (!quoted)
			return 1;
	}
	if (status >= 0 && quoted)
		return lines_error(&first, error, "a quote is opened and never closed");
	return status;
}

static bool row_is_filler(const struct csv *csv)
{
	bool empty = true, header = true;

	for (size_t i = 0; i < csv->fields.count && empty; i++)
		empty = !*field_text(csv, i);
	for (size_t i = 0; i < csv->column_count && header; i++)
		header = csv->positions[i] == ABSENT ||
			 name_matches(field_text(csv, csv->positions[i]), csv->columns[i].name);
	return empty || header;
}

int csv_next(struct csv *csv, struct error *error)
{
	int status;

	do
		status = row_read(csv, error);
	while (status > 0 && row_is_filler(csv));
	if (status <= 0)
		return status;
	for (size_t i = csv->width; i < csv->fields.count; i++)
		if (*field_text(csv, i))
			return lines_error(csv->lines, error,
					   "the row has %zu fields and the header %zu; "
					   "quote a value that holds the separator",
					   csv->fields.count, csv->width);
	for (size_t i = 0; i < csv->column_count; i++) {
		csv->values[i] = field_text(csv, csv->positions[i]);
		if (!*csv->values[i] && !csv->columns[i].optional)
			return lines_error(csv->lines, error, "the row has no value for \"%s\"",
					   csv->columns[i].name);
		if (text_is_formula_error(csv->values[i]))
			return lines_error(csv->lines, error,
					   "%s: \"%.16s\" is a spreadsheet's error, not a value",
					   csv->columns[i].name, csv->values[i]);
	}
	return 1;
}

/*
 * Write "1.0560e+03" out in @whole. Returns 1, 0 for text of another form or with
 * a fraction, or -ERANGE where digits were rounded away, as in "1.9E+07".
 */
static int exponent_expand(const char *text, char *whole, size_t size)
{
	const char *fraction = text + 1 + (text[1] == '.'), *mark;
	size_t digits = strspn(fraction, "0123456789");
	uint64_t exponent;

	mark = fraction + digits;
	if (!isdigit((unsigned char)*text) || (digits && text[1] != '.') || (*mark | 0x20) != 'e' ||
	    text_parse_number(mark + 1 + (mark[1] == '+'), &exponent, NULL) || exponent > size - 2)
		return 0;
	if (exponent > digits)
		return -ERANGE;
	snprintf(whole, size, "%c%.*s", *text, (int)exponent, fraction);
	return fraction + exponent + strspn(fraction + exponent, "0") == mark;
}

int csv_number(const struct csv *csv, size_t column, uint64_t *number, struct error *error)
{
	const char *text = csv->values[column];
	size_t digits = strspn(text, "0123456789");
	char whole[32];
	int status;

	/* Zeros after the point say nothing, unless they could be a group of thousands. */
	if (digits && digits < sizeof(whole) && (text[digits] == '.' || text[digits] == ',')) {
		size_t zeros = strspn(text + digits + 1, "0");

		snprintf(whole, sizeof(whole), "%.*s", (int)digits, text);
		if (zeros != 3 && !text[digits + 1 + zeros])
			text = whole;
	}
	status = text != whole && *text ? exponent_expand(text, whole, sizeof(whole)) : 0;
	if (status < 0)
		return lines_error(csv->lines, error,
				   "%s: \"%.32s\" may be rounded; save it with all its digits",
				   csv->columns[column].name, text);
	status = text_parse_number(status ? whole : text, number, error);
	if (status)
		error_prefix(error, status, "%s", csv->columns[column].name);
	return lines_blame(csv->lines, status, error);
}
