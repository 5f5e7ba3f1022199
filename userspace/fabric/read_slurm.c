// SPDX-License-Identifier: MIT
/*
 * Slurm's topology.conf: "SwitchName=leaf1 Nodes=node[01-16]", "SwitchName=top Switches=leaf[1-4]".
 * It tells neither ports nor how many cables there are, so each pair gets one, on the next ports.
 */
#include <errno.h>

#include "core/hostlist.h"
#include "fabric/format.h"

enum key { KEY_NAME, KEY_NODES, KEY_SWITCHES, KEY_SPEED, KEYS };

static const char *const keys[] = { "switchname =", "nodes =", "switches =", "linkspeed =" };

struct family {
	struct draft *draft;
	uint32_t parent;
	enum node_kind kind; /* of the children */
};

struct slurm_file {
	struct reading *reading;
	VECTOR(char) statement;
	struct map defined; /* of the numbers of switches */
};

struct definition {
	uint64_t key;
};

static bool slurm_begins(const char *line)
{
	for (enum key key = 0; key < KEYS; key++)
		if (scan_begins(line, keys[key]))
			return true;
	return scan_begins(line, "blockname =");
}

static struct draft_end port_next(const struct draft *draft, uint32_t node)
{
	return (struct draft_end){ node, draft->nodes.items[node].ports.count };
}

static int child_add(void *context, const char *name, struct error *error)
{
	const struct family *family = context;
	struct draft *draft = family->draft;
	int child = draft_named_node(draft, family->kind, name, error);
	struct draft_node *node;

	if (child < 0)
		return child;
	if ((uint32_t)child == family->parent)
		return error_set(error, -EINVAL, "switch \"%s\" is its own child", name);
	node = &draft->nodes.items[child];
	if (family->kind == NODE_ADAPTER)
		node->host = node->description;
	vector_for_each(port, &node->ports)
		if (port->peer.number && port->peer.node == family->parent)
			return 0;
	return draft_cable(draft, port_next(draft, family->parent), port_next(draft, child),
			   (struct link_rate){ 0 }, error);
}

/* End the value at @text with a NUL, and move @text past it. */
static char *value_take(char **text)
{
	char *value = *text + (scan_skip(*text) - *text), *end = value;
	bool bracketed = false;

	if (*value == '"') {
		end = strchrnul(++value, '"');
	} else {
		for (; *end && (bracketed || !scan_at_blank(end) || end[-1] == ','); end++)
			bracketed = *end == '[' || (bracketed && *end != ']');
	}
	*text = *end == '"' ? end + 1 : end + (scan_skip(end) - end);
	*end = '\0';
	return value;
}

static int values_split(char *text, const char *values[KEYS], struct error *error)
{
	while (!scan_at_end(text)) {
		const char *at = text;
		enum key key = 0;

		while (key < KEYS && !scan_words(&at, keys[key]))
			key++;
		if (key == KEYS || values[key])
			return error_set(
				error, -EINVAL,
				"unexpected \"%.40s\"; a switch has SwitchName, and Nodes, "
				"Switches or LinkSpeed once each",
				scan_skip(text));
		text += at - text;
		values[key] = value_take(&text);
	}
	if (!values[KEY_NAME] || !*values[KEY_NAME] || strpbrk(values[KEY_NAME], " =,["))
		return error_set(error, -EINVAL, "SwitchName takes one name, not \"%.64s\"",
				 values[KEY_NAME] ?: "");
	return 0;
}

static int switch_read(struct slurm_file *file, char *text, struct error *error)
{
	struct family family = { .draft = &file->reading->draft };
	const char *values[KEYS] = { 0 };
	int status = values_split(text, values, error);
	bool added;

	status = status ?: draft_named_node(family.draft, NODE_SWITCH, values[KEY_NAME], error);
	if (status < 0)
		return status;
	family.parent = status;
	if (!map_insert(&file->defined, &(uint64_t){ family.parent }, &added))
		return error_no_memory(error);
	if (!added)
		return error_set(error, -EINVAL, "switch \"%s\" is defined twice",
				 values[KEY_NAME]);
	family.kind = NODE_ADAPTER;
	status = hostlist_expand(values[KEY_NODES] ?: "", child_add, &family, error);
	family.kind = NODE_SWITCH;
	return status ?: hostlist_expand(values[KEY_SWITCHES] ?: "", child_add, &family, error);
}

static int statement_read(struct slurm_file *file, char *text, struct error *error)
{
	if (scan_begins(text, keys[KEY_NAME]))
		return switch_read(file, text, error);
	if (scan_begins(text, "block"))
		return error_set(error, -EINVAL,
				 "blocks tell no switches or cables; give a tree topology");
	if (scan_begins(text, "include"))
		return error_set(error, -EINVAL,
				 "Include is not followed; join the files into one");
	for (enum key key = 0; key < KEYS; key++)
		if (strchr(text, '=') && scan_past(&(const char *){ text }, keys[key]))
			return error_set(error, -EINVAL,
					 "the line does not begin with SwitchName; to continue "
					 "a line, end it with a backslash");
	return 0;
}

/* Add the line, less its comment. Returns 1 if it ends in a backslash, and so goes on. */
static int statement_extend(struct slurm_file *file, const char *line)
{
	size_t length = strcspn(line, "#");
	bool continued;

	while (length && strchr(" \t", line[length - 1]))
		length--;
	continued = length && line[length - 1] == '\\';
	length -= continued;
	if (vector_reserve(&file->statement, file->statement.count + length + 1))
		return -ENOMEM;
	memcpy(file->statement.items + file->statement.count, line, length);
	file->statement.count += length;
	file->statement.items[file->statement.count] = '\0';
	return continued;
}

static int statements_read(struct slurm_file *file)
{
	struct reading *reading = file->reading;
	int status;

	while ((status = lines_next(reading->lines, reading->error)) > 0) {
		status = statement_extend(file, reading->lines->text);
		if (status < 0)
			return error_no_memory(reading->error);
		if (status)
			continue;
		file->statement.count = 0;
		status = statement_read(file, file->statement.items, reading->error);
		if (status)
			return reading_blame(reading, status);
	}
	if (!status && file->statement.count)
		return lines_error(reading->lines, reading->error, "the file ends in a backslash");
	return status;
}

static int slurm_read(struct reading *reading)
{
	struct slurm_file file = { .reading = reading, .defined = MAP_OF(struct definition) };
	uint64_t first = reading->draft.nodes.count;
	int status = statements_read(&file);

	for (uint64_t i = first; !status && i < reading->draft.nodes.count; i++) {
		const struct draft_node *node = &reading->draft.nodes.items[i];

		if (node->kind == NODE_SWITCH && !map_find(&file.defined, &i))
			fabric_warn(reading->fabric, "%s: switch \"%s\" has no SwitchName line",
				    reading->lines->name, node->description);
	}
	reading->lacks_lids = true;
	vector_free(&file.statement);
	map_free(&file.defined);
	return status;
}

const struct format format_slurm = {
	.name = "Slurm's topology.conf",
	.begins = slurm_begins,
	.read = slurm_read,
};
