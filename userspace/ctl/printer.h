/* SPDX-License-Identifier: MIT */
/*
 * The one way to print a result. A command says what it has, once, and the printer
 * writes it as text or as one JSON object. Everything takes a JSON @key and a text
 * @label or @title: where one is NULL, that form leaves the item out.
 *
 * All text is made safe for a terminal. JSON is written as it comes, so a table of
 * millions of rows takes no memory. Failures are kept for printer_finish().
 */
#ifndef CTL_PRINTER_H
#define CTL_PRINTER_H

#include "core/arena.h"
#include "core/error.h"
#include "core/vector.h"
#include "ctl/value.h"

#define PRINTER_DEFAULT_TOP 20
#define TABLE_MAX_COLUMNS 40

struct json_object;

enum column_flags {
	COLUMN_RIGHT = 1 << 0, /* numbers are aligned right */
	COLUMN_OPTIONAL = 1 << 1, /* text leaves it out where every value is null */
	COLUMN_BELOW = 1 << 2, /* text puts it on a line under its row, unless it is null */
};

/* Neighbouring keys such as "local.host" and "local.pid" make one nested object. */
struct column {
	const char *key;
	const char *title;
	unsigned int flags;
};

struct table {
	const char *key;
	const char *title; /* "" for a table with no heading */
	const struct column *columns;
	size_t column_count;
	const char *empty; /* what text says where there is no row; NULL prints nothing */
	bool uncut; /* --top does not apply */
};

#define TABLE_COLUMNS(array) .columns = (array), .column_count = ARRAY_SIZE(array)

/* Fill in the members before the blank line; the rest start as zero. */
struct printer {
	FILE *stream;
	bool json;
	bool html; /* text, as the body of a page; drawings are left out */
	bool colour;
	size_t top; /* rows in a table; 0 for all */
	size_t width; /* of the terminal */
	/* With "json": write a table's columns of these keys, up to NULL, as CSV, and nothing else. */
	const char *const *csv_keys;

	bool started;
	bool needs_comma;
	bool needs_space; /* a blank line, before more text */
	unsigned int depth;
	unsigned int hidden_depth; /* groups entered that this form leaves out */
	uint64_t lists; /* bit n: the group at depth n is a list */
	struct table table;
	size_t row_count; /* in this section */
	size_t omitted_count;
	uint8_t csv_columns[TABLE_MAX_COLUMNS];
	VECTOR(struct value) cells; /* formatted, for the columns that have a title */
	struct arena arena;
	bool out_of_memory;
};

/* Close the JSON object and flush; report what could not be written. Frees the printer. */
int printer_finish(struct printer *printer, struct error *error);

/* "Label   value", or a member. In a list of JSON, the key is not written. */
void print_field(struct printer *printer, const char *key, const char *label, struct value value);

/*
 * Open a nested object or list, up to print_end(). Text gets @title as a heading,
 * if there is one, and the contents either way. In a list, give any key but NULL.
 */
void print_object(struct printer *printer, const char *key, const char *title);
void print_list(struct printer *printer, const char *key, const char *title);
void print_end(struct printer *printer);

/* JSON alone: each member of @object, as it is. */
void print_members(struct printer *printer, struct json_object *object);

/* Text alone: one line, which is wrapped at the terminal's width and keeps its indent. */
void print_line(struct printer *printer, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Text alone: a blank line, if more text follows. */
void print_space(struct printer *printer);

/* Text alone, for drawings: a part of a line, and its end. */
void print_span(struct printer *printer, enum style style, const char *text);
void print_newline(struct printer *printer);

/*
 * A list of objects, or aligned columns. Each row has one value for each column.
 * Rows past --top are counted: text says how many, and JSON adds "KEY_omitted".
 */
void print_table(struct printer *printer, const struct table *table);
void print_row(struct printer *printer, const struct value *values);
void print_table_end(struct printer *printer);

/* Let --top count afresh, so that each part of a table is cut by itself. */
void print_table_section(struct printer *printer);

/* Count the next row and return true, if it would be cut: that saves working out its values. */
bool print_row_skipped(struct printer *printer);

#endif
