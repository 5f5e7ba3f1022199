// SPDX-License-Identifier: MIT
/* The printer's lines, fields and tables as HTML. report.css styles them. */
#include "ctl/html.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#include "core/text.h"
#include "ctl/printer_private.h"

static const char *const style_classes[] = {
	[STYLE_PLAIN] = "",	 [STYLE_BOLD] = "bold",	      [STYLE_DIM] = "dim",
	[STYLE_GOOD] = "good",	 [STYLE_WARNING] = "warning", [STYLE_BAD] = "bad",
	[STYLE_CHART] = "chart",
};

static void html_write_text(FILE *stream, const char *text)
{
	for (;;) {
		for (const char *end = text + text_clean_length(text); text < end; text++)
			if (strchr("<>&\"'", *text))
				fprintf(stream, "&#%d;", *text);
			else
				putc_unlocked(*text, stream);
		if (!*text++)
			return;
		fputs("&#xfffd;", stream);
	}
}

void html(struct printer *printer, const char *format, ...)
{
	FILE *stream = printer->stream;
	va_list list;

	va_start(list, format);
	for (; *format; format++) {
		if (*format != '%' || *++format == '%') {
			putc_unlocked(*format, stream);
		} else if (*format == 's') {
			html_write_text(stream, va_arg(list, const char *));
		} else if (*format == 'f') {
			fprintf(stream, "%.1f", va_arg(list, double));
		} else if (*format == 'u') {
			fprintf(stream, "%u", va_arg(list, unsigned int));
		} else {
			assert(format[0] == 'z' && format[1] == 'u');
			fprintf(stream, "%zu", va_arg(list, size_t));
			format++;
		}
	}
	va_end(list);
}

void html_write_line(struct printer *printer, enum style style, const char *line)
{
	if (style == STYLE_BOLD)
		html(printer, "<h3>%s</h3>\n", line);
	else
		html(printer, "<p class=\"line %s\">%s</p>\n", style_classes[style], line);
}

void html_write_field(struct printer *printer, const char *label, struct value value)
{
	html(printer, "<p class=\"field\"><b>%s</b><span class=\"%s\">%s</span></p>\n", label,
	     style_classes[value.style], value_string(value));
}

static void html_write_row(struct printer *printer, const struct value *cells, const size_t *widths)
{
	const struct table *table = &printer->table;

	html(printer, "<tr>");
	for (size_t i = 0; i < table->column_count; i++)
		if (widths[i] && cells[i].type == VALUE_BAR)
			html(printer, "<td class=\"bar\"><i style=\"width:%f%%\"></i></td>",
			     (double)cells[i].number / BAR_STEPS * 100);
		else if (widths[i])
			html(printer, "<td class=\"%s%s\">%s</td>", style_classes[cells[i].style],
			     table->columns[i].flags & COLUMN_RIGHT ? " right" : "", cells[i].text);
	html(printer, "</tr>\n");
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].flags & COLUMN_BELOW && cells[i].type != VALUE_NULL)
			html(printer, "<tr><td class=\"below\" colspan=\"%zu\">%s %s</td></tr>\n",
			     table->column_count, table->columns[i].title, cells[i].text);
}

void html_write_table(struct printer *printer, const size_t *widths)
{
	const struct table *table = &printer->table;

	html(printer, "<div class=\"table\"><table>");
	if (*table->title)
		html(printer, "<caption>%s</caption>", table->title);
	html(printer, "\n<tr>");
	for (size_t i = 0; i < table->column_count; i++)
		if (widths[i])
			html(printer, "<th class=\"%s\">%s</th>",
			     table->columns[i].flags & COLUMN_RIGHT ? "right" : "",
			     table->columns[i].title);
	html(printer, "</tr>\n");
	for (size_t i = 0; i < printer->cells.count; i += table->column_count)
		html_write_row(printer, &printer->cells.items[i], widths);
	html(printer, "</table>");
	if (printer->omitted_count)
		html(printer, "<p class=\"dim\">... and %s more</p>",
		     value_string(value_count(printer->omitted_count)));
	html(printer, "</div>\n");
}
