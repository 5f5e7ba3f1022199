/* SPDX-License-Identifier: MIT */
/* Printing the findings of "advise". */
#ifndef CTL_ADVISE_H
#define CTL_ADVISE_H

#include "analysis/advice.h"
#include "ctl/options.h"
#include "ctl/printer.h"

struct advise_view {
	struct printer *printer;
	const struct advice *advice;
	/* The operands and the fabric's options as they were given, quoted for a shell. */
	const char *dumps;
	const char *fabric; /* NULL where none was given */
	struct arena arena;
};

/* Text that lasts as long as the view. Running out of memory gives "", and fails the printer. */
const char *advise_format(struct advise_view *view, const char *format, ...) PRINTF_LIKE(2, 3);
const char *advise_quote(struct advise_view *view, const char *word);

/* The dumps, and the options that narrow them to the launch of @finding and to any @pattern. */
const char *advise_spell_dumps(struct advise_view *view, const struct advice_finding *finding,
			       const char *pattern);

/* An object in JSON, and in text a paragraph that begins with @number. */
void advise_print_finding(struct advise_view *view, const struct advice_finding *finding,
			  size_t number);

/* What a finding says, whatever its kind. */
struct advise_words {
	const char *title;
	const char *message;
	const char *change;
};

/* Prints the members of a finding's "evidence", and gives its words. */
struct advise_words advise_describe_collective(struct advise_view *view,
					       const struct advice_finding *finding);

/* Prints the commands that time it against the library's, after its "change". */
void advise_print_trials(struct advise_view *view, const struct advice_finding *finding);

/* Text alone: a line to be copied. */
void advise_print_unwrapped(struct advise_view *view, const char *text);

/* One of the list "commands". */
void advise_print_command(struct advise_view *view, const char *command);

/* Rounded, and null for NAN. */
struct value value_rounded(enum value_type type, double number);

#endif
