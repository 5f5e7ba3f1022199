// SPDX-License-Identifier: MIT
/* The report's picture of a fabric: a row for each level of a tree, or else a circle. */
#include <errno.h>
#include <math.h>

#include "ctl/fabric_demand.h"
#include "ctl/fabric_options.h"
#include "ctl/report.h"

#define WIDTH 1000.0
#define ROW_HEIGHT 120.0
#define RADIUS 250.0
#define MARGIN 95.0
#define WHOLE_MAX_LINKS 800 /* a larger fabric shows only what the job used */
#define MAX_DRAWN_LINKS 2000
#define MAX_HOSTS 300
#define MAX_LABELS 64 /* in a row */
#define LABEL_LETTERS 12
#define BUSIEST_SHOWN 10

struct spot {
	uint32_t level; /* hops from a host */
	bool drawn;
	bool suspect;
	double x;
	double y;
	uint32_t neighbours; /* while it is being placed, how many "x" is the sum of */
	uint32_t row_count; /* those drawn at its level */
};

struct cable {
	uint64_t bytes; /* of the busier direction */
	bool unobserved;
	bool drawn;
	bool suspect;
};

struct picture {
	const struct fabric *fabric;
	struct spot *spots; /* by node */
	struct cable *cables; /* by link */
	node_id *order; /* room for every node */
	uint32_t top_level;
	bool round; /* every switch has hosts, as in a torus */
	bool partial; /* the job has traffic that is on no cable here, so none is known to be idle */
	size_t left_out; /* of the links that the job used */
	struct shades shades;
};

static node_id end_node(const struct fabric *fabric, link_id link, int side)
{
	return fabric_port(fabric, fabric->links.items[link].ends[side])->node;
}

static void picture_find_levels(struct picture *picture)
{
	const struct fabric *fabric = picture->fabric;
	size_t count = 0;

	for (node_id id = 0; id < fabric->nodes.count; id++) {
		enum node_kind kind = fabric_node(fabric, id)->kind;

		picture->spots[id].level = kind == NODE_SWITCH ? UINT32_MAX : 0;
		if (kind == NODE_ADAPTER)
			picture->order[count++] = id;
	}
	for (size_t i = 0; i < count; i++) {
		const struct fabric_node *node = fabric_node(fabric, picture->order[i]);

		for (port_id port = node->first_port; port <= node->first_port + node->port_count;
		     port++) {
			port_id peer = fabric_port(fabric, port)->peer;
			node_id far = peer == FABRIC_NONE ? FABRIC_NONE :
							    fabric_port(fabric, peer)->node;

			if (far == FABRIC_NONE || picture->spots[far].level != UINT32_MAX)
				continue;
			picture->spots[far].level = picture->spots[picture->order[i]].level + 1;
			picture->top_level = picture->spots[far].level;
			picture->order[count++] = far;
		}
	}
	for (node_id id = 0; id < fabric->nodes.count; id++)
		if (picture->spots[id].level == UINT32_MAX)
			picture->spots[id].level = picture->top_level;
	for (link_id link = 0; picture->top_level == 1 && link < fabric->links.count; link++)
		picture->round |= picture->spots[end_node(fabric, link, 1)].level == 1;
}

static void picture_add_link(struct picture *picture, link_id link)
{
	picture->cables[link].drawn = true;
	for (int side = 0; side < 2; side++)
		picture->spots[end_node(picture->fabric, link, side)].drawn = true;
}

static bool link_has_host(const struct picture *picture, link_id link)
{
	return !picture->spots[end_node(picture->fabric, link, 1)].level;
}

static void picture_choose(struct picture *picture, const struct report_fabric *job)
{
	const struct fabric *fabric = picture->fabric;
	size_t drawn = 0, host_channels = 0;

	vector_for_each(row, &job->load.channels)
		host_channels += link_has_host(picture, fabric_port(fabric, row->id)->link);
	vector_for_each(row, &job->load.channels) {
		link_id link = fabric_port(fabric, row->id)->link;
		struct cable *cable = &picture->cables[link];

		/* The busier direction comes first. */
		if (cable->bytes || cable->unobserved)
			continue;
		*cable = (struct cable){ .bytes = row->amount.sum, .unobserved = row->unobserved };
		if (drawn == MAX_DRAWN_LINKS ||
		    (host_channels > (size_t)2 * MAX_HOSTS && link_has_host(picture, link))) {
			picture->left_out++;
			continue;
		}
		picture_add_link(picture, link);
		picture->shades.most = max_u64(picture->shades.most, cable->bytes);
		picture->shades.least = cable->bytes ?: picture->shades.least;
		drawn++;
	}
	for (link_id link = 0; fabric->links.count <= WHOLE_MAX_LINKS && link < fabric->links.count;
	     link++)
		if (!fabric->links.items[link].internal &&
		    (!link_has_host(picture, link) || fabric->endpoints.count <= MAX_LABELS))
			picture_add_link(picture, link);
	vector_for_each(suspect, &job->diagnosis.suspects) {
		if (suspect->node != FABRIC_NONE)
			picture->spots[suspect->node].drawn =
				picture->spots[suspect->node].suspect = true;
		vector_for_each(link, &suspect->links) {
			picture->cables[*link].suspect = true;
			picture_add_link(picture, *link);
		}
	}
}

static int spot_compare(const void *left, const void *right, void *context)
{
	const struct picture *picture = context;
	const node_id a = *(const node_id *)left, b = *(const node_id *)right;
	const double x = picture->spots[a].x / fmax(picture->spots[a].neighbours, 1);
	const double y = picture->spots[b].x / fmax(picture->spots[b].neighbours, 1);

	if (fabs(x - y) > 0.01)
		return x < y ? -1 : 1;
	return strverscmp(fabric_node(picture->fabric, a)->name,
			  fabric_node(picture->fabric, b)->name);
}

/* Leaves stand by name, and the others above or below their neighbours at level @beside. */
static void level_place(struct picture *picture, uint32_t level, uint32_t beside)
{
	const struct fabric *fabric = picture->fabric;
	size_t count = 0;

	for (link_id link = 0; level != beside && link < fabric->links.count; link++)
		for (int side = 0; side < 2; side++) {
			struct spot *near = &picture->spots[end_node(fabric, link, side)];
			const struct spot *far = &picture->spots[end_node(fabric, link, !side)];

			if (near->level == level && far->level == beside && far->drawn) {
				near->x += far->x;
				near->neighbours++;
			}
		}
	for (node_id id = 0; id < fabric->nodes.count; id++)
		if (picture->spots[id].drawn && picture->spots[id].level == level)
			picture->order[count++] = id;
	qsort_r(picture->order, count, sizeof(node_id), spot_compare, picture);
	for (size_t i = 0; i < count; i++) {
		struct spot *spot = &picture->spots[picture->order[i]];
		double share = ((double)i + 0.5) / (double)count,
		       radius = RADIUS + (level ? 0 : 30);

		spot->x = !picture->round ? WIDTH * share :
					    WIDTH / 2 + radius * sin(2 * M_PI * share);
		spot->y = !picture->round ? ROW_HEIGHT * (picture->top_level - level) :
					    RADIUS - radius * cos(2 * M_PI * share);
		spot->row_count = (uint32_t)count;
	}
}

/* In a circle, where no row sorts them, hosts stand just outside their switch. */
static void hosts_place_around(struct picture *picture)
{
	for (link_id link = 0; link < picture->fabric->links.count; link++) {
		const struct spot *near = &picture->spots[end_node(picture->fabric, link, 0)];
		struct spot *host = &picture->spots[end_node(picture->fabric, link, 1)];

		if (!host->level && near->level && near->drawn)
			host->x = 100 * atan2(WIDTH / 2 - near->x, near->y - RADIUS);
	}
	level_place(picture, 0, 0);
}

static void cable_draw(struct printer *printer, const struct picture *picture, link_id link)
{
	const struct spot *a = &picture->spots[end_node(picture->fabric, link, 0)];
	const struct spot *b = &picture->spots[end_node(picture->fabric, link, 1)];
	const struct cable *cable = &picture->cables[link];
	const unsigned int shade = shades_find(picture->shades, cable->bytes);
	const bool unknown = picture->partial && !cable->bytes && !cable->unobserved;

	if (cable->suspect || !cable->bytes)
		html(printer, "<path class=\"cable %s\"",
		     cable->suspect					     ? "suspect" :
		     cable->unobserved || (unknown && !picture->shades.most) ? "unseen" :
									       "idle");
	else
		html(printer, "<path class=\"cable s%u\"", shade);
	html(printer, " stroke-width=\"%f\" d=\"M%f %fL%f %f\"><title>%s: %s%s</title></path>\n",
	     cable->suspect ? 4 : 1 + shade / 4.0, a->x, a->y, b->x, b->y,
	     link_string(picture->fabric, link),
	     unknown ? "no placed traffic" :
		       value_string(value_unless_unobserved(value_bytes(cable->bytes),
							    cable->unobserved)),
	     cable->suspect ? "; a suspect" : "");
}

/* What tells switches apart comes last: "QLogic 12800-180 GUID=0x00066a00e8001310 L103". */
static const char *label_shorten(const struct fabric_node *node)
{
	const char *name = node->host ?: node->name, *space = strrchr(name, ' ');

	if (strlen(name) > LABEL_LETTERS && space && space[1])
		name = space + 1;
	while (strlen(name) > LABEL_LETTERS || (*name & 0xc0) == 0x80)
		name++;
	return name;
}

static void spot_draw(struct printer *printer, const struct picture *picture, node_id id)
{
	const struct spot *spot = &picture->spots[id];
	const struct fabric_node *node = fabric_node(picture->fabric, id);
	const char *name = label_shorten(node);
	const double room = WIDTH / spot->row_count;

	html(printer,
	     "<circle class=\"node%s\" cx=\"%f\" cy=\"%f\" r=\"%f\"><title>%s</title></circle>\n",
	     spot->suspect ? " suspect" : "", spot->x, spot->y,
	     fmax(fmin(room / 3, spot->level ? 8 : 4), spot->suspect ? 5 : 1.5), node->name);
	if (spot->row_count > MAX_LABELS && !spot->suspect)
		return;
	if (picture->round)
		html(printer, "<text class=\"label%s\" x=\"%f\" y=\"%f\">%s</text>\n",
		     spot->x < WIDTH / 2 ? " end" : "", spot->x + (spot->x < WIDTH / 2 ? -12 : 12),
		     spot->y + 4, name);
	else if (room > 7.0 * (double)strlen(name))
		html(printer, "<text class=\"label middle\" x=\"%f\" y=\"%f\">%s</text>\n", spot->x,
		     spot->y + (spot->level ? -13 : 20), name);
	else
		html(printer,
		     "<text class=\"label%s\" transform=\"rotate(-90)\" x=\"%f\" y=\"%f\">%s</text>\n",
		     spot->level ? "" : " end", -spot->y + (spot->level ? 12 : -9), spot->x + 4,
		     name);
}

static void picture_draw(struct printer *printer, const struct picture *picture)
{
	const double height = !picture->round ? ROW_HEIGHT * picture->top_level : 2 * RADIUS;

	html(printer,
	     "<figure><figcaption>Bytes on each cable, in its busier direction. Suspects are red.%s"
	     "</figcaption><svg class=\"fabric\" role=\"img\" width=\"%f\" viewBox=\"0 %f %f %f\">\n",
	     picture->partial ?
		     " Some traffic could not be placed, so any cable may have carried more." :
		     "",
	     WIDTH, -MARGIN, WIDTH, height + 2 * MARGIN);
	/* Idle cables, used ones and then suspects, so that none hides what matters more. */
	for (int pass = 0; pass < 3; pass++)
		for (link_id link = 0; link < picture->fabric->links.count; link++) {
			const struct cable *cable = &picture->cables[link];

			if (cable->drawn &&
			    pass == (cable->suspect ? 2 : cable->bytes || cable->unobserved))
				cable_draw(printer, picture, link);
		}
	for (node_id id = 0; id < picture->fabric->nodes.count; id++)
		if (picture->spots[id].drawn)
			spot_draw(printer, picture, id);
	html(printer, "</svg>");
	shades_draw_legend(printer, picture->shades);
	html(printer, "</figure>\n");
	if (picture->left_out)
		print_line(printer, STYLE_DIM, "%s more cables that the job used are not drawn.",
			   count_text(picture->left_out));
}

static void busiest_print(struct printer *printer, const struct report_fabric *job)
{
	static const struct column columns[] = { { NULL, "FROM", 0 },
						 { NULL, "TO", 0 },
						 { NULL, "BYTES", COLUMN_RIGHT },
						 { NULL, "", 0 } };
	const struct load_row *rows = job->load.channels.items;

	print_table(printer, &(struct table){ .title = "Busiest cables",
					      TABLE_COLUMNS(columns),
					      .uncut = true });
	for (size_t i = 0; i < min_u64(job->load.channels.count, BUSIEST_SHOWN); i++)
		print_row(printer,
			  (struct value[]){
				  value_text(port_string(&job->fabric, rows[i].id)),
				  value_text(
					  port_string(&job->fabric,
						      fabric_port(&job->fabric, rows[i].id)->peer)),
				  value_unless_unobserved(value_bytes(rows[i].amount.sum),
							  rows[i].unobserved),
				  value_share(VALUE_BAR, rows[i].amount.sum, rows->amount.sum) });
	print_table_end(printer);
	print_load_caveats(printer, &job->demand, &job->load);
}

static bool load_is_partial(const struct report_fabric *job)
{
	const struct summary *summary = &job->demand.summary;

	vector_for_each(entry, &job->demand.jobs)
		if (entry->unplaced.count || entry->unplaced_queue_pairs ||
		    (!job->demand.flows.count && !summary->traffic.layers[entry->layer].observed))
			return true;
	return job->load.unrouted_pairs || worlds_lack_ranks(&summary->worlds);
}

int report_fabric_draw(struct printer *printer, const struct report_fabric *job)
{
	const struct fabric *fabric = &job->fabric;
	struct arena arena = { 0 };
	struct picture picture = {
		.fabric = fabric,
		.spots = arena_array(&arena, fabric->nodes.count + 1, sizeof(struct spot)),
		.cables = arena_array(&arena, fabric->links.count + 1, sizeof(struct cable)),
		.order = arena_array(&arena, fabric->nodes.count + 1, sizeof(node_id)),
		.top_level = 1,
		.partial = load_is_partial(job),
	};
	int status = picture.spots && picture.cables && picture.order ? 0 : -ENOMEM;

	if (!status) {
		picture_find_levels(&picture);
		picture_choose(&picture, job);
		for (uint32_t level = 1; level <= picture.top_level; level++)
			level_place(&picture, level, level > 1 ? level - 1 : level);
		if (picture.round)
			hosts_place_around(&picture);
		else
			level_place(&picture, 0, 1);
		picture_draw(printer, &picture);
		busiest_print(printer, job);
	}
	arena_free(&arena);
	return status;
}
