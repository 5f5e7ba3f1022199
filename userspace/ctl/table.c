// SPDX-License-Identifier: MIT
/* The printer's tables. Text keeps its rows until their widths are known; JSON keeps none. */
#include <assert.h>
#include <string.h>

#include "ctl/printer_private.h"
#include "ctl/text.h"

#define COLUMN_GAP 2

void print_table(struct printer *printer, const struct table *table)
{
	assert(table->column_count <= TABLE_MAX_COLUMNS);
	printer->table = *table;
	printer->row_count = printer->omitted_count = 0;
	print_list(printer, table->key, NULL);
	if (printer->csv_keys)
		csv_write_header(printer);
}

static size_t table_limit(const struct printer *printer)
{
	return printer->top && !printer->table.uncut ? printer->top : SIZE_MAX;
}

void print_table_section(struct printer *printer)
{
	printer->row_count = 0;
}

bool print_row_skipped(struct printer *printer)
{
	bool wanted = printer->json ? printer->table.key : printer->table.title;

	if (wanted && printer->row_count < table_limit(printer))
		return false;
	printer->omitted_count++;
	return true;
}

static void row_write_json(struct printer *printer, const struct value *values)
{
	char group[32] = "";

	print_object(printer, "", NULL);
	for (size_t i = 0; i < printer->table.column_count; i++) {
		const char *key = printer->table.columns[i].key;
		const char *dot = key ? strchr(key, '.') : NULL;
		size_t length = dot ? (size_t)(dot - key) : 0;

		if (!key)
			continue;
		if (length != strlen(group) || strncmp(key, group, length) != 0) {
			if (*group)
				print_end(printer);
			snprintf(group, sizeof(group), "%.*s", (int)length, key);
			if (*group)
				print_object(printer, group, NULL);
		}
		print_field(printer, dot ? dot + 1 : key, NULL, values[i]);
	}
	if (*group)
		print_end(printer);
	print_end(printer);
}

static void row_keep(struct printer *printer, const struct value *values)
{
	for (size_t i = 0; i < printer->table.column_count; i++) {
		struct value cell = values[i];

		if (cell.type == VALUE_BAR)
			cell.number = (uint64_t)(cell.share * BAR_STEPS);
		cell.text = printer->table.columns[i].title ?
				    arena_string(&printer->arena, value_string(values[i])) :
				    "";
		if (!cell.text || vector_push(&printer->cells, cell))
			printer->out_of_memory = true;
	}
}

void print_row(struct printer *printer, const struct value *values)
{
	if (print_row_skipped(printer))
		return;
	printer->row_count++;
	if (printer->csv_keys)
		csv_write_row(printer, values);
	else if (printer->json)
		row_write_json(printer, values);
	else
		row_keep(printer, values);
}

/* How wide column @index is; 0 where it is not among the aligned ones. */
static size_t column_measure(const struct printer *printer, size_t index)
{
	const struct column *column = &printer->table.columns[index];
	bool wanted = !(column->flags & COLUMN_OPTIONAL);
	size_t width;

	if (!column->title || column->flags & COLUMN_BELOW)
		return 0;
	width = text_write(NULL, column->title);
	for (size_t i = index; i < printer->cells.count; i += printer->table.column_count) {
		width = max_u64(width, text_write(NULL, printer->cells.items[i].text));
		wanted |= printer->cells.items[i].type != VALUE_NULL;
	}
	return wanted ? width : 0;
}

static void row_write_text(struct printer *printer, const struct value *cells, const size_t *widths)
{
	const struct table *table = &printer->table;
	/* Spaces are owed until something follows them, so that no line ends in one. */
	size_t owed = *table->title ? COLUMN_GAP : 0;

	print_span(printer, STYLE_PLAIN, "");
	for (size_t i = 0; i < table->column_count; i++) {
		size_t slack, before;

		if (!widths[i])
			continue;
		slack = widths[i] - text_write(NULL, cells[i].text);
		before = table->columns[i].flags & COLUMN_RIGHT ? slack : 0;
		owed += before;
		if (*cells[i].text) {
			fprintf(printer->stream, "%*s", (int)owed, "");
			print_span(printer, cells[i].style, cells[i].text);
			owed = 0;
		}
		owed += slack - before + COLUMN_GAP;
	}
	print_newline(printer);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (column->flags & COLUMN_BELOW && cells[i].type != VALUE_NULL)
			print_line(printer, cells[i].style, "    %s%s%s", column->title,
				   *column->title ? " " : "", cells[i].text);
	}
}

static void table_write_text(struct printer *printer)
{
	const struct table *table = &printer->table;
	struct value titles[TABLE_MAX_COLUMNS] = { 0 };
	size_t widths[TABLE_MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < table->column_count; i++) {
		widths[i] = column_measure(printer, i);
		titles[i] = value_styled(STYLE_DIM, value_null(table->columns[i].title));
	}
	if (printer->html && printer->cells.count) {
		html_write_table(printer, widths);
		return;
	}
	print_space(printer);
	if (*table->title)
		print_line(printer, STYLE_BOLD, "%s", table->title);
	if (!printer->cells.count) {
		print_line(printer, STYLE_PLAIN, "%s%s", *table->title ? "  " : "", table->empty);
		return;
	}
	row_write_text(printer, titles, widths);
	for (size_t i = 0; i < printer->cells.count; i += table->column_count)
		row_write_text(printer, &printer->cells.items[i], widths);
}

void print_table_end(struct printer *printer)
{
	const struct table *table = &printer->table;
	size_t omitted = printer->omitted_count;
	char key[64];

	print_end(printer);
	if (printer->json && table->key && omitted) {
		snprintf(key, sizeof(key), "%s_omitted", table->key);
		print_field(printer, key, NULL, value_count(omitted));
	}
	if (!printer->json && table->title && (printer->cells.count || table->empty) &&
	    !printer->out_of_memory) {
		table_write_text(printer);
		if (omitted && !printer->html)
			print_line(printer, STYLE_DIM, "%s... and %s more; --top 0 shows all",
				   *table->title ? "  " : "", value_string(value_count(omitted)));
		print_space(printer);
	}
	vector_free(&printer->cells);
	arena_free(&printer->arena);
}
