// SPDX-License-Identifier: MIT
/* The report's column charts, and the scale of its shades. */
#include <math.h>

#include "ctl/report.h"
#include "ctl/view.h"

#define WIDTH 900.0
#define HEIGHT 130.0
#define LEFT 76.0
#define MAX_COLUMNS 150
#define SWATCH 28.0

/* Where a column stands for several ranks, it has their mean and the greatest. */
struct chart_column {
	double mean;
	double most;
	char label[48];
};

struct chart {
	const char *title;
	enum value_type unit;
	size_t count;
	struct chart_column columns[MAX_COLUMNS];
};

_Static_assert(MAX_COLUMNS >= TIMELINE_WINDOWS, "a timeline fits");

unsigned int shades_find(struct shades shades, uint64_t bytes)
{
	/* A narrow range would make a small difference look large. */
	double span = fmax(log2((double)shades.most / (double)(shades.least ?: 1)), 3);
	double below = log2((double)shades.most / (double)(bytes ?: 1));

	if (!bytes)
		return 0;
	return (unsigned int)lround((SHADE_COUNT - 1) * (1 - fmin(fmax(below / span, 0), 1)));
}

void shades_draw_legend(struct printer *printer, struct shades shades)
{
	if (!shades.most)
		return;
	html(printer,
	     "<svg width=\"360\" viewBox=\"0 0 360 28\"><text class=\"end\" x=\"%f\" y=\"20\">%s</text>",
	     LEFT - 6, bytes_text(min_u64(shades.least, shades.most / 8)));
	for (unsigned int i = 0; i < SHADE_COUNT; i++)
		html(printer, "<rect class=\"s%u\" x=\"%f\" y=\"10\" width=\"%f\" height=\"12\"/>",
		     i, LEFT + SWATCH * i, SWATCH);
	html(printer, "<text x=\"%f\" y=\"20\">%s</text></svg>", LEFT + SWATCH * SHADE_COUNT + 6,
	     bytes_text(shades.most));
}

static struct value chart_value(const struct chart *chart, double value)
{
	if (chart->unit == VALUE_SHARE)
		return (struct value){ .type = VALUE_SHARE, .share = value };
	return value_of(chart->unit, (uint64_t)fmin(value + 0.5, 0x1p63));
}

static void column_draw(struct printer *printer, const struct chart *chart, size_t index,
			double peak)
{
	const struct chart_column *column = &chart->columns[index];
	const double step = WIDTH / (double)chart->count, width = fmin(step * 0.85, 80);
	const double x = step * ((double)index + 0.5) - width / 2;
	const double heights[] = { column->most / peak * HEIGHT, column->mean / peak * HEIGHT };

	html(printer, "<g><title>%s: %s", column->label,
	     value_string(chart_value(chart, column->mean)));
	if (column->most > column->mean)
		html(printer, ", at most %s", value_string(chart_value(chart, column->most)));
	html(printer, "</title>");
	for (int i = !(column->most > column->mean); i < 2; i++)
		html(printer, "<rect class=\"%s\" x=\"%f\" y=\"%f\" width=\"%f\" height=\"%f\"/>",
		     i ? "column" : "range", x, HEIGHT - heights[i], width, heights[i]);
	html(printer, "</g>\n");
	if (index % ((chart->count + 7) / 8) == 0)
		html(printer, "<text class=\"middle\" x=\"%f\" y=\"%f\">%s</text>\n", x + width / 2,
		     HEIGHT + 16, column->label);
}

static void chart_draw(struct printer *printer, const struct chart *chart)
{
	double peak = chart->unit == VALUE_SHARE ? 1 : 0;

	for (size_t i = 0; i < chart->count; i++)
		peak = fmax(peak, chart->columns[i].most);
	if (!chart->count || !(peak > 0))
		return;
	html(printer,
	     "<figure><figcaption>%s</figcaption><svg role=\"img\" width=\"%f\" viewBox=\"%f -10 %f %f\">\n",
	     chart->title, WIDTH + LEFT + 40, -LEFT, WIDTH + LEFT + 40, HEIGHT + 34);
	for (int i = 0; i <= 2; i++)
		html(printer,
		     "<path class=\"rule\" d=\"M0 %fh%f\"/><text class=\"end\" x=\"-6\" y=\"%f\">%s</text>\n",
		     HEIGHT * i / 2, WIDTH, HEIGHT * i / 2 + 4,
		     value_string(chart_value(chart, peak * (2 - i) / 2)));
	for (size_t i = 0; i < chart->count; i++)
		column_draw(printer, chart, i, peak);
	html(printer, "</svg></figure>\n");
}

void report_timeline(struct printer *printer, const struct report *report)
{
	const struct activity *timeline = &report->summary.details.timelines[report->layer];
	struct chart chart = { .count = timeline->count };

	if (!timeline->count || !report->summary.traffic.layers[report->layer].observed) {
		print_line(printer, STYLE_DIM, "The dumps have no timeline of this traffic.");
		return;
	}
	print_line(printer, STYLE_DIM, "From %s, in columns of %s.%s",
		   value_string(value_time(timeline->first * timeline->width_ns)),
		   value_string(value_duration(timeline->width_ns)),
		   report->summary.catalog.selection.pattern ? " All patterns are counted." : "");
	for (int messages = 0; messages < 2; messages++) {
		chart.title = messages ? "Messages sent each second" : "Bytes sent each second";
		chart.unit = messages ? VALUE_COUNT : VALUE_BYTES;
		for (size_t i = 0; i < chart.count; i++) {
			struct chart_column *column = &chart.columns[i];

			column->mean = column->most = (double)(messages ?
								       timeline->windows[i].count :
								       timeline->windows[i].sum) *
						      NS_PER_SECOND / (double)timeline->width_ns;
			snprintf(column->label, sizeof(column->label), "%.47s",
				 i ? value_string(value_duration(i * timeline->width_ns)) : "0");
		}
		chart_draw(printer, &chart);
	}
}

/* Ranks whose time is not known are left out, and not drawn as zero. */
static void chart_take_ranks(struct chart *chart, const struct report *report, size_t bin_size)
{
	char name[PARTY_TEXT_SIZE];
	size_t taken = 0;

	chart->count = 0;
	vector_for_each(rank, &report->ranks) {
		struct chart_column *column = &chart->columns[taken / bin_size];
		double value = (double)rank->sent.sum;

		if (chart->unit == VALUE_SHARE && !rank->spent.elapsed_ns)
			continue;
		if (chart->unit == VALUE_SHARE)
			value = (double)rank->spent.communication_ns /
				(double)rank->spent.elapsed_ns;
		if (taken % bin_size == 0) {
			*column = (struct chart_column){ 0 };
			snprintf(column->label, sizeof(column->label), "%.47s",
				 party_format(&report->summary.catalog, (party_id)rank->key, name));
			chart->count++;
		}
		column->mean += (value - column->mean) / (double)(taken++ % bin_size + 1);
		column->most = fmax(column->most, value);
	}
}

void report_imbalance(struct printer *printer, const struct report *report)
{
	const size_t bin_size = (report->ranks.count + MAX_COLUMNS - 1) / MAX_COLUMNS;
	struct chart chart = { .title = "Bytes that each rank sent", .unit = VALUE_BYTES };

	if (!bin_size) {
		print_line(printer, STYLE_WARNING, "%s",
			   report->summary.traffic.layers[report->layer].total.count ?
				   "The recording does not say which rank sent each message." :
				   NO_MESSAGES);
		return;
	}
	if (bin_size > 1)
		print_line(
			printer, STYLE_DIM,
			"A column is the mean of %s ranks, and its pale part reaches their greatest.",
			count_text(bin_size));
	chart_take_ranks(&chart, report, bin_size);
	chart_draw(printer, &chart);
	chart.title = "Share of each rank's time spent communicating and waiting";
	chart.unit = VALUE_SHARE;
	chart_take_ranks(&chart, report, bin_size);
	chart_draw(printer, &chart);
}
