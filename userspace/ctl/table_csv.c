// SPDX-License-Identifier: MIT
/* The printer's tables as CSV, after RFC 4180 but for lines that end in a bare line feed. */
#include <assert.h>
#include <string.h>

#include "ctl/printer_private.h"

static void csv_write_text(FILE *stream, const char *text)
{
	/* A spreadsheet would run these as a formula, also after blanks. */
	const char first = text[strspn(text, " \t\r\n")];
	bool formula = first && strchr("=+-@'", first);
	bool quoted = strpbrk(text, ",;\" \t\r\n");

	if (quoted)
		putc_unlocked('"', stream);
	if (formula)
		putc_unlocked('\'', stream);
	for (; *text; text++) {
		if (*text == '"')
			putc_unlocked('"', stream);
		putc_unlocked(*text, stream);
	}
	if (quoted)
		putc_unlocked('"', stream);
}

void csv_write_header(struct printer *printer)
{
	for (size_t i = 0; printer->csv_keys[i]; i++) {
		size_t column = 0;

		while (column < printer->table.column_count &&
		       strcmp(printer->table.columns[column].key ?: "", printer->csv_keys[i]) != 0)
			column++;
		assert(column < printer->table.column_count);
		printer->csv_columns[i] = (uint8_t)column;
		fprintf(printer->stream, "%s%s", i ? "," : "", printer->csv_keys[i]);
	}
	fputc('\n', printer->stream);
}

void csv_write_row(struct printer *printer, const struct value *values)
{
	for (size_t i = 0; printer->csv_keys[i]; i++) {
		struct value value = values[printer->csv_columns[i]];

		if (i)
			putc_unlocked(',', printer->stream);
		if (value.type == VALUE_TEXT)
			csv_write_text(printer->stream, value.text);
		else if (value.type != VALUE_NULL)
			value_write_json(value, printer->stream);
	}
	putc_unlocked('\n', printer->stream);
}
