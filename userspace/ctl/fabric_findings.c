// SPDX-License-Identifier: MIT
#include "ctl/fabric_findings.h"

#include "ctl/fabric_options.h"

enum style severity_style(enum severity severity)
{
	static const enum style styles[SEVERITIES] = { STYLE_BAD, STYLE_WARNING, STYLE_PLAIN };

	return styles[severity];
}

const char *channel_format(const struct fabric *fabric, port_id channel,
			   char text[CHANNEL_TEXT_SIZE])
{
	snprintf(text, CHANNEL_TEXT_SIZE, "%s -> %s", port_string(fabric, channel),
		 port_string(fabric, fabric_port(fabric, channel)->peer));
	return text;
}

void print_channel(struct printer *printer, const char *key, const struct fabric *fabric,
		   port_id channel)
{
	print_object(printer, key, NULL);
	print_port(printer, "a", fabric, channel);
	print_port(printer, "b", fabric, fabric_port(fabric, channel)->peer);
	print_end(printer);
}

void print_node(struct printer *printer, const char *key, const struct fabric *fabric, node_id node)
{
	print_object(printer, key, NULL);
	print_field(printer, "guid", NULL,
		    value_text(guid_string(fabric_node(fabric, node)->guid)));
	print_field(printer, "name", NULL, value_text(fabric_node(fabric, node)->name));
	print_end(printer);
}

static void print_finding_links(struct printer *printer, const struct finding *finding)
{
	bool has_lanes = finding->links.count && finding->links.items[0].lane >= 0;

	print_list(printer, "links", NULL);
	vector_for_each(link, &finding->links) {
		print_channel(printer, "", finding->fabric, link->channel);
		if (finding->links_unnamed)
			print_line(printer, STYLE_PLAIN, "    %s%s%s",
				   channel_string(finding->fabric, link->channel),
				   has_lanes ? "  lane " : "",
				   has_lanes ? value_string(value_number(link->lane)) : "");
	}
	print_end(printer);
	if (!has_lanes)
		return;
	print_list(printer, "lanes", NULL);
	vector_for_each(link, &finding->links)
		print_field(printer, "", NULL, value_number(link->lane));
	print_end(printer);
}

void print_finding(struct printer *printer, const struct finding *finding, bool advise)
{
	print_object(printer, "", NULL);
	print_field(printer, "kind", NULL, value_text(finding->kind));
	print_field(printer, "severity", NULL, value_text(severity_name(finding->severity)));
	print_field(printer, "message", NULL, value_text(finding->message));
	print_field(printer, "advice", NULL, value_text(finding->advice));
	print_line(printer, severity_style(finding->severity), "%s: %s: %s",
		   severity_name(finding->severity), finding->kind, finding->message);
	if (finding->node != FABRIC_NONE)
		print_node(printer, "node", finding->fabric, finding->node);
	if (finding->pairs)
		print_field(printer, "pairs", NULL, value_count(finding->pairs));
	print_finding_links(printer, finding);
	print_end(printer);
	if (advise && finding->advice) {
		print_line(printer, STYLE_PLAIN, "  Next: %s", finding->advice);
		print_space(printer);
	}
}

void print_findings(struct printer *printer, const char *key, const struct findings *findings)
{
	const struct finding *items = findings->list.items;
	size_t count = findings->list.count, shown = min_u64(count, printer->top ?: count);
	char omitted_key[64];

	print_space(printer);
	print_list(printer, key, NULL);
	for (size_t i = 0; i < shown; i++)
		print_finding(printer, &items[i],
			      i + 1 == shown || strcmp(items[i].advice ?: "",
						       items[i + 1].advice ?: "") != 0);
	print_end(printer);
	if (shown < count) {
		snprintf(omitted_key, sizeof(omitted_key), "%s_omitted", key);
		print_field(printer, omitted_key, NULL, value_count(count - shown));
		print_line(printer, STYLE_DIM, "... and %s more; --top 0 shows all",
			   value_string(value_count(count - shown)));
	}
	print_space(printer);
}
