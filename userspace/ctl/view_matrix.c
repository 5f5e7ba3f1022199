// SPDX-License-Identifier: MIT
/* The pair matrix: figures for a few parties, and shades for many. */
#include <errno.h>
#include <string.h>

#include "analysis/matrix.h"
#include "ctl/text.h"
#include "ctl/view.h"

#define FIGURES_MAX_SIZE 8
#define SHADES_MAX_SIZE 32
#define FIGURE_COLUMNS 11
#define SHADE_COUNT 4
#define SHADE_STEP_BITS 3 /* each shade is eight times the one before */
#define RULER_STEP 4
#define LABEL_SIZE 400

struct drawing {
	struct matrix matrix;
	char labels[MATRIX_MAX_SIZE][LABEL_SIZE];
	size_t label_columns;
	bool ranks_only; /* of one job and world, so that a number says it all */
};

static bool matrix_has_ranks_only(const struct matrix *matrix, const struct catalog *catalog)
{
	const struct party *first = &catalog->parties.items[matrix->first[0]];
	const struct party *last = &catalog->parties.items[matrix->last[matrix->size - 1]];

	return first->kind == PARTY_RANK && last->kind == PARTY_RANK && first->job == last->job &&
	       first->world == last->world;
}

/* "3", or where that would be ambiguous "4711:3" or "4711:WORLD:3". Returns the end of @label. */
static char *party_label(const struct catalog *catalog, party_id id, bool qualify, char *label)
{
	const struct party *party = &catalog->parties.items[id];
	char name[PARTY_TEXT_SIZE];

	if (qualify && party_has_job(party) && catalog->jobs.jobs.count > 1)
		label += sprintf(label, "%.32s:", catalog_job_id(catalog, party->job));
	if (qualify && party->world && catalog->several_worlds)
		label += sprintf(label, "%.64s:", catalog_text(catalog, party->world));
	return label + sprintf(label, "%.80s", party_format(catalog, id, name));
}

static void drawing_label(struct drawing *drawing, const struct catalog *catalog)
{
	const struct matrix *matrix = &drawing->matrix;

	drawing->ranks_only = matrix_has_ranks_only(matrix, catalog);
	for (size_t i = 0; i < matrix->size; i++) {
		char *label = drawing->labels[i];
		char *end = party_label(catalog, matrix->first[i], !drawing->ranks_only, label);

		if (matrix->last[i] != matrix->first[i] && drawing->ranks_only)
			party_label(catalog, matrix->last[i], false, stpcpy(end, "-"));
		else if (matrix->last[i] != matrix->first[i])
			stpcpy(end, " ...");
		drawing->label_columns = max_u64(drawing->label_columns, text_write(NULL, label));
	}
}

static void print_padding(struct printer *printer, size_t columns)
{
	while (columns--)
		print_span(printer, STYLE_PLAIN, " ");
}

static void print_right(struct printer *printer, enum style style, size_t columns, const char *text)
{
	print_padding(printer, columns - min_u64(columns, text_write(NULL, text)));
	print_span(printer, style, text);
}

/* Names are too long to head a column: such rows and columns get a letter or a number. */
static const char *column_name(const struct drawing *drawing, const struct catalog *catalog,
			       size_t index, char text[PARTY_TEXT_SIZE])
{
	if (drawing->ranks_only)
		return party_format(catalog, drawing->matrix.first[index], text);
	snprintf(text, PARTY_TEXT_SIZE, "#%zu", index + 1);
	return text;
}

static size_t drawing_margin(const struct drawing *drawing)
{
	return 2 + drawing->label_columns + (drawing->ranks_only ? 0 : strlen(" #32"));
}

static void drawing_start_row(struct printer *printer, const struct drawing *drawing,
			      const struct catalog *catalog, size_t row)
{
	char text[PARTY_TEXT_SIZE];

	print_right(printer, STYLE_PLAIN, 2 + drawing->label_columns, drawing->labels[row]);
	if (!drawing->ranks_only)
		print_right(printer, STYLE_DIM, strlen(" #32"),
			    column_name(drawing, catalog, row, text));
}

static bool cell_is_unobserved(const struct matrix_cell *cell)
{
	return !cell->amount.count && cell->coverage & SOME_UNOBSERVED;
}

static const char *nothing_mark(void)
{
	return text_is_unicode() ? "·" : ".";
}

static void draw_figures(struct printer *printer, const struct drawing *drawing,
			 const struct catalog *catalog)
{
	const struct matrix *matrix = &drawing->matrix;
	char text[PARTY_TEXT_SIZE];

	print_padding(printer, drawing_margin(drawing));
	for (size_t i = 0; i < matrix->size; i++)
		print_right(printer, STYLE_DIM, FIGURE_COLUMNS,
			    column_name(drawing, catalog, i, text));
	print_newline(printer);
	for (size_t row = 0; row < matrix->size; row++) {
		drawing_start_row(printer, drawing, catalog, row);
		for (size_t i = 0; i < matrix->size; i++) {
			const struct matrix_cell *cell = &matrix->cells[row][i];

			if (cell->amount.count)
				print_right(printer, STYLE_PLAIN, FIGURE_COLUMNS,
					    value_string(value_bytes(cell->amount.sum)));
			else if (cell_is_unobserved(cell))
				print_right(printer, STYLE_WARNING, FIGURE_COLUMNS, "?");
			else
				print_right(printer, STYLE_DIM, FIGURE_COLUMNS, nothing_mark());
		}
		print_newline(printer);
	}
}

static const char *shade_mark(size_t shade)
{
	static const char *const blocks[SHADE_COUNT] = { "░░", "▒▒", "▓▓", "██" };
	static const char *const letters[SHADE_COUNT] = { "::", "++", "**", "##" };

	return text_is_unicode() ? blocks[shade] : letters[shade];
}

/* The most bytes that @shade stands for. The darkest is for the upper half. */
static uint64_t shade_limit(const struct matrix *matrix, size_t shade)
{
	if (shade == SHADE_COUNT - 1)
		return matrix->most_bytes;
	return matrix->most_bytes / 2 >> SHADE_STEP_BITS * (SHADE_COUNT - 2 - shade);
}

static void draw_shade(struct printer *printer, const struct matrix *matrix,
		       const struct matrix_cell *cell)
{
	size_t shade = 0;

	while (cell->amount.sum > shade_limit(matrix, shade))
		shade++;
	if (cell->amount.count)
		print_span(printer, STYLE_CHART, shade_mark(shade));
	else if (cell_is_unobserved(cell))
		print_span(printer, STYLE_WARNING, "??");
	else
		print_right(printer, STYLE_DIM, 2, nothing_mark());
}

static void draw_shades(struct printer *printer, const struct drawing *drawing,
			const struct catalog *catalog)
{
	const struct matrix *matrix = &drawing->matrix;
	size_t owed = drawing_margin(drawing) + 1;
	char text[PARTY_TEXT_SIZE];

	for (size_t i = 0; i < matrix->size; i += RULER_STEP) {
		const char *name = column_name(drawing, catalog, i, text);

		print_padding(printer, owed);
		print_span(printer, STYLE_DIM, name);
		owed = 2 * RULER_STEP - min_u64(strlen(name), 2 * RULER_STEP - 1);
	}
	print_newline(printer);
	for (size_t row = 0; row < matrix->size; row++) {
		drawing_start_row(printer, drawing, catalog, row);
		print_padding(printer, 1);
		for (size_t i = 0; i < matrix->size; i++)
			draw_shade(printer, matrix, &matrix->cells[row][i]);
		print_newline(printer);
	}
	print_span(printer, STYLE_DIM, "  up to:");
	for (size_t shade = 0; shade < SHADE_COUNT; shade++) {
		print_right(printer, STYLE_CHART, 4, shade_mark(shade));
		print_padding(printer, 1);
		print_span(printer, STYLE_DIM,
			   value_string(value_bytes(shade_limit(matrix, shade))));
	}
	print_newline(printer);
}

static void drawing_print(struct printer *printer, const struct drawing *drawing,
			  const struct catalog *catalog, Vernier__Layer layer)
{
	const struct matrix *matrix = &drawing->matrix;
	size_t figures_columns = drawing_margin(drawing) + matrix->size * FIGURE_COLUMNS;
	const char *noun = drawing->ranks_only ? "ranks" : "endpoints";
	bool unobserved = false;

	print_space(printer);
	print_line(printer, STYLE_BOLD, "Bytes from row to column, %s", layer_word(layer));
	if (matrix->size <= FIGURES_MAX_SIZE && figures_columns <= (printer->width ?: SIZE_MAX))
		draw_figures(printer, drawing, catalog);
	else
		draw_shades(printer, drawing, catalog);
	if (matrix->bin_size > 1)
		print_line(printer, STYLE_DIM, "  %s %s, %s to a row and to a column",
			   value_string(value_count(matrix->party_count)), noun,
			   value_string(value_count(matrix->bin_size)));
	for (size_t row = 0; row < matrix->size; row++)
		for (size_t i = 0; i < matrix->size; i++)
			unobserved |= cell_is_unobserved(&matrix->cells[row][i]);
	if (unobserved)
		print_line(printer, STYLE_DIM, "  ? connected, but " NOT_OBSERVED);
}

int view_matrix(struct printer *printer, const struct catalog *catalog, const pair_rows *pairs,
		Vernier__Layer layer)
{
	/* A terminal of 80 columns holds the full size, beside labels such as "96875-99999". */
	bool narrow = printer->width && printer->width < 80;
	struct drawing *drawing;
	int status;

	if (!pairs->count)
		return 0;
	drawing = calloc(1, sizeof(*drawing));
	if (!drawing)
		return -ENOMEM;
	status = matrix_build(&drawing->matrix, catalog, pairs, SHADES_MAX_SIZE >> narrow);
	if (!status) {
		drawing_label(drawing, catalog);
		drawing_print(printer, drawing, catalog, layer);
	}
	free(drawing);
	return status;
}
