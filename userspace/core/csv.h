/* SPDX-License-Identifier: MIT */
/*
 * The CSV reader, for tables as people and spreadsheets save them. Columns are found by
 * their names, in any order and letter case; blanks, "-" and "_" in a name are ignored.
 * The header tells the separator: comma, semicolon, tab or "|". Lines above the header,
 * empty rows, "#" comments, a repeated header and other columns are passed over.
 */
#ifndef CORE_CSV_H
#define CORE_CSV_H

#include "core/lines.h"
#include "core/vector.h"

#define CSV_MAX_COLUMNS 16

struct csv_column {
	const char *name;
	bool optional; /* the header may lack it, and a row may leave it empty */
};

struct csv {
	/* The present row, in the caller's order: unquoted, trimmed, and "" where absent. */
	const char *values[CSV_MAX_COLUMNS];

	struct lines *lines;
	const struct csv_column *columns;
	size_t column_count;
	size_t positions[CSV_MAX_COLUMNS]; /* among the fields; SIZE_MAX where absent */
	size_t width; /* of the header */
	char separator;
	VECTOR(char) row;
	VECTOR(size_t) fields; /* offsets into the row */
};

/* Whether @line is a header that has every required one of @columns. */
bool csv_is_header(const char *line, const struct csv_column *columns, size_t count);

/* Read @lines, which stay the caller's, up to the header. Free @csv whatever this returns. */
int csv_begin(struct csv *csv, struct lines *lines, const struct csv_column *columns, size_t count,
	      struct error *error);
void csv_free(struct csv *csv);

/* Returns 1 for a row, 0 at the end, or a negative errno. Messages name file and line. */
int csv_next(struct csv *csv, struct error *error);

/* The whole number in @column. "12.0" and "1.2e1" are 12; "1,234", "1.234" and "1.2e6" are refused. */
int csv_number(const struct csv *csv, size_t column, uint64_t *number, struct error *error);

#endif
