// SPDX-License-Identifier: MIT
/* The report's heat maps. Binning hides a large job's neighbours, so it gets two more views. */
#include <errno.h>

#include "analysis/matrix.h"
#include "ctl/report.h"
#include "ctl/view.h"

#define SIDE 384.0
#define MARGIN 26.0
#define LETTER_WIDTH 7.0
#define LABEL_LETTERS 24
#define FIGURES_MAX_SIZE 6
#define MAX_LABELS 8
#define OFFSETS_SHOWN 12

struct offset {
	int64_t key;
	struct bucket amount;
};

static struct shades matrix_shades(const struct matrix *matrix)
{
	struct shades shades = { UINT64_MAX, matrix->most_bytes };

	for (size_t row = 0; row < matrix->size; row++)
		for (size_t column = 0; column < matrix->size; column++)
			if (matrix->cells[row][column].amount.sum)
				shades.least = min_u64(shades.least,
						       matrix->cells[row][column].amount.sum);
	return shades;
}

static const char *bin_format(const struct matrix *matrix, const struct catalog *catalog,
			      size_t bin, char text[VALUE_TEXT_SIZE])
{
	char first[PARTY_TEXT_SIZE], last[PARTY_TEXT_SIZE];
	bool several = matrix->first[bin] != matrix->last[bin];

	snprintf(text, VALUE_TEXT_SIZE, "%s%s%s", party_format(catalog, matrix->first[bin], first),
		 several ? "–" : "", several ? party_format(catalog, matrix->last[bin], last) : "");
	return text;
}

static void cell_draw(struct printer *printer, const struct matrix *matrix,
		      const struct catalog *catalog, struct shades shades, size_t row,
		      size_t column)
{
	const struct matrix_cell *cell = &matrix->cells[row][column];
	const unsigned int shade = shades_find(shades, cell->amount.sum);
	const double side = SIDE / (double)matrix->size, x = side * (double)column,
		     y = side * (double)row;
	const char *amount = cell->amount.count ? bytes_text(cell->amount.sum) : NOT_OBSERVED;
	char from[VALUE_TEXT_SIZE], to[VALUE_TEXT_SIZE];

	if (cell->amount.count)
		html(printer, "<rect class=\"s%u\"", shade);
	else if (cell->coverage & SOME_UNOBSERVED)
		html(printer, "<rect class=\"unseen\"");
	else
		return;
	html(printer,
	     " x=\"%f\" y=\"%f\" width=\"%f\" height=\"%f\"><title>%s to %s: %s</title></rect>\n",
	     x, y, side + 0.05, side + 0.05, bin_format(matrix, catalog, row, from),
	     bin_format(matrix, catalog, column, to), amount);
	if (matrix->size <= FIGURES_MAX_SIZE)
		html(printer, "<text class=\"middle %s\" x=\"%f\" y=\"%f\">%s</text>\n",
		     shade > SHADE_COUNT / 2 || !cell->amount.count ? "light" : "dark",
		     x + side / 2, y + side / 2 + 4, cell->amount.count ? amount : "unseen");
}

static size_t labels_measure(const struct matrix *matrix, const struct catalog *catalog)
{
	char name[PARTY_TEXT_SIZE];
	size_t longest = 1;

	for (size_t bin = 0; bin < matrix->size; bin++)
		longest = max_u64(longest, strlen(party_format(catalog, matrix->first[bin], name)));
	return min_u64(longest, LABEL_LETTERS);
}

static void matrix_draw(struct printer *printer, const struct matrix *matrix,
			const struct catalog *catalog, const char *title)
{
	const double side = SIDE / (double)matrix->size;
	const double width = LETTER_WIDTH * (double)labels_measure(matrix, catalog) + 10;
	const size_t step = (matrix->size + MAX_LABELS - 1) / MAX_LABELS;
	const bool upright = width > side * (double)step;
	const double height = upright ? width : MARGIN;
	const struct shades shades = matrix_shades(matrix);
	char name[PARTY_TEXT_SIZE];

	html(printer,
	     "<figure><figcaption>%s</figcaption><svg class=\"heat\" role=\"img\" width=\"%f\" "
	     "viewBox=\"%f %f %f %f\"><rect class=\"ground\" width=\"%f\" height=\"%f\"/>\n",
	     title, SIDE + width, -width, -height, SIDE + width, SIDE + height, SIDE, SIDE);
	for (size_t row = 0; row < matrix->size; row++)
		for (size_t column = 0; column < matrix->size; column++)
			cell_draw(printer, matrix, catalog, shades, row, column);
	for (size_t bin = 0; bin < matrix->size; bin += step) {
		const char *label = party_format(catalog, matrix->first[bin], name);
		double at = side * ((double)bin + 0.5);

		html(printer, "<text class=\"end\" x=\"-6\" y=\"%f\">%s</text>", at + 4, label);
		if (upright)
			html(printer,
			     "<text transform=\"rotate(-90)\" x=\"6\" y=\"%f\">%s</text>\n", at + 4,
			     label);
		else
			html(printer, "<text class=\"middle\" x=\"%f\" y=\"-8\">%s</text>\n", at,
			     label);
	}
	html(printer, "</svg>");
	shades_draw_legend(printer, shades);
	html(printer, "</figure>\n");
}

static bool ranks_share_world(const struct party *a, const struct party *b)
{
	return a->kind == PARTY_RANK && b->kind == PARTY_RANK && a->job == b->job &&
	       a->world == b->world;
}

static int corner_draw(struct printer *printer, struct matrix *matrix, const struct report *report)
{
	const struct catalog *catalog = &report->summary.catalog;
	const struct party *first = &catalog->parties.items[matrix->first[0]];
	pair_rows pairs = { 0 };
	int status = 0;

	vector_for_each(pair, &report->pairs) {
		const struct party *from = &catalog->parties.items[(*pair)->key.source];
		const struct party *to = &catalog->parties.items[(*pair)->key.destination];

		if (ranks_share_world(first, from) && ranks_share_world(first, to) &&
		    max_u64(from->number, to->number) - first->number < MATRIX_MAX_SIZE)
			status = status ?: vector_push(&pairs, *pair);
	}
	if (!status && pairs.count)
		status = matrix_build(matrix, catalog, &pairs, MATRIX_MAX_SIZE);
	if (!status && pairs.count)
		matrix_draw(printer, matrix, catalog, "The first ranks, one to a cell");
	vector_free(&pairs);
	return status;
}

static int offset_compare(const void *left, const void *right, void *context)
{
	const struct offset *a = left, *b = right;

	return amount_compare(a->amount, b->amount) ?: (a->key > b->key) - (a->key < b->key);
}

static void offsets_print(struct printer *printer, const struct offset *offsets, size_t count,
			  uint64_t total)
{
	static const struct column columns[] = { { NULL, "TO RANK", 0 },
						 { NULL, "BYTES", COLUMN_RIGHT },
						 { NULL, "SHARE", COLUMN_RIGHT },
						 { NULL, "", 0 } };
	char text[VALUE_TEXT_SIZE], title[VALUE_TEXT_SIZE];

	snprintf(title, sizeof(title), "Where rank r sends: the heaviest of %.32s offsets",
		 count_text(count));
	print_table(printer,
		    &(struct table){ .title = title, TABLE_COLUMNS(columns), .uncut = true });
	for (const struct offset *offset = offsets;
	     offset < offsets + min_u64(count, OFFSETS_SHOWN); offset++) {
		snprintf(text, sizeof(text), "r %s %.32s", offset->key < 0 ? "−" : "+",
			 count_text((uint64_t)llabs(offset->key)));
		print_row(printer,
			  (struct value[]){ value_text(text), value_bytes(offset->amount.sum),
					    value_share(VALUE_SHARE, offset->amount.sum, total),
					    value_share(VALUE_BAR, offset->amount.sum,
							offsets->amount.sum) });
	}
	print_table_end(printer);
}

/* A stencil's diagonals, which are as plain at 100,000 ranks as at 100. */
static int offsets_draw(struct printer *printer, const struct report *report)
{
	const struct party *parties = report->summary.catalog.parties.items;
	struct map totals = MAP_OF(struct offset);
	VECTOR(struct offset) offsets = { 0 };
	uint64_t total = 0;
	int status = 0;

	vector_for_each(pair, &report->pairs) {
		const struct party *from = &parties[(*pair)->key.source],
				   *to = &parties[(*pair)->key.destination];
		struct offset *offset;

		if (!ranks_share_world(from, to) || !(*pair)->sent.count)
			continue;
		offset =
			map_insert(&totals, &(int64_t){ (int64_t)to->number - from->number }, NULL);
		if (offset)
			bucket_add(&offset->amount, (*pair)->sent);
		else
			status = -ENOMEM;
		total += (*pair)->sent.sum;
	}
	map_for_each(const struct offset, offset, &totals)
		status = status ?: vector_push(&offsets, *offset);
	vector_sort(&offsets, offset_compare, NULL);
	if (!status && offsets.count)
		offsets_print(printer, offsets.items, offsets.count, total);
	vector_free(&offsets);
	map_free(&totals);
	return status;
}

int report_heat_maps(struct printer *printer, const struct report *report)
{
	const struct catalog *catalog = &report->summary.catalog;
	char title[VALUE_TEXT_SIZE] = "Bytes from row to column";
	struct matrix *matrix;
	int status;

	if (!report->pairs.count) {
		print_line(printer, STYLE_WARNING,
			   "No message between two known ends was observed.");
		return 0;
	}
	matrix = malloc(sizeof(*matrix));
	if (!matrix || matrix_build(matrix, catalog, &report->pairs, MATRIX_MAX_SIZE)) {
		free(matrix);
		return -ENOMEM;
	}
	if (matrix->bin_size > 1)
		snprintf(title, sizeof(title), "Bytes from row to column, %.32s to a cell",
			 count_text(matrix->bin_size));
	matrix_draw(printer, matrix, catalog, title);
	status = matrix->bin_size > 1 ? corner_draw(printer, matrix, report) : 0;
	if (!status && report->ranks.count > MAX_LABELS)
		status = offsets_draw(printer, report);
	free(matrix);
	return status;
}
