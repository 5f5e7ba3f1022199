/* SPDX-License-Identifier: MIT */
/* Writing text from a dump or a fabric into a page. */
#ifndef CTL_HTML_H
#define CTL_HTML_H

#include "ctl/printer.h"

/*
 * As fprintf(), for markup. @format is written as it is, but each argument of "%s" as text that is
 * safe in an element or a quoted attribute. The others are "%u", "%zu", "%f" (one decimal) and "%%".
 */
void html(struct printer *printer, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
