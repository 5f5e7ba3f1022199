// SPDX-License-Identifier: MIT
/* What the words of every finding are made with. */
#include <stdarg.h>

#include "ctl/advise.h"

const char *advise_format(struct advise_view *view, const char *format, ...)
{
	char *text, *kept = NULL;
	va_list list;

	va_start(list, format);
	if (vasprintf(&text, format, list) >= 0) {
		kept = arena_string(&view->arena, text);
		free(text);
	}
	va_end(list);
	view->printer->out_of_memory |= !kept;
	return kept ?: "";
}

const char *advise_quote(struct advise_view *view, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+.,/:@%";
	char *quoted, *end;

	if (*word && !word[strspn(word, plain)])
		return word;
	quoted = end = arena_array(&view->arena, strlen(word) + 1, 4);
	view->printer->out_of_memory |= !quoted;
	if (!quoted)
		return "";
	*end++ = '\'';
	for (; *word; word++)
		end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
	*end = '\'';
	return quoted;
}

static const char *append_option(struct advise_view *view, const char *words, const char *name,
				 const char *value)
{
	return value ? advise_format(view, "%s --%s %s", words, name, advise_quote(view, value)) :
		       words;
}

const char *advise_spell_dumps(struct advise_view *view, const struct advice_finding *finding,
			       const char *pattern)
{
	const struct catalog *catalog = &view->advice->summary.catalog;
	const char *words = view->dumps;

	if (catalog->jobs.jobs.count > 1)
		words = append_option(view, words, "job", catalog_job_id(catalog, finding->job));
	if (catalog->several_worlds)
		words = append_option(view, words, "world", catalog_text(catalog, finding->world));
	return append_option(view, words, "pattern", pattern);
}

void advise_print_unwrapped(struct advise_view *view, const char *text)
{
	print_span(view->printer, STYLE_PLAIN, "    ");
	print_span(view->printer, STYLE_PLAIN, text);
	print_newline(view->printer);
}

void advise_print_command(struct advise_view *view, const char *command)
{
	print_field(view->printer, "", NULL, value_text(command));
	advise_print_unwrapped(view, command);
}

struct value value_rounded(enum value_type type, double number)
{
	if (!(number >= 0 && number < (double)INT64_MAX))
		return value_null(NULL);
	return value_of(type, (uint64_t)llround(number));
}
