/* SPDX-License-Identifier: MIT */
/* What printer.c and table.c hand to the files of the other forms. */
#ifndef CTL_PRINTER_PRIVATE_H
#define CTL_PRINTER_PRIVATE_H

#include "ctl/printer.h"

/* table_csv.c */
void csv_write_header(struct printer *printer);
void csv_write_row(struct printer *printer, const struct value *values);

/* html.c. A column of width 0 is left out, and a bar's "number" is its length. */
#define BAR_STEPS 1000
void html_write_line(struct printer *printer, enum style style, const char *line);
void html_write_field(struct printer *printer, const char *label, struct value value);
void html_write_table(struct printer *printer, const size_t *widths);

#endif
