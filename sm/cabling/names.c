/* Finds the nodes that a name in a sheet stands for, without a walk over the fabric for each. */
#include "sm/cabling/names.h"

#include <ctype.h>
#include <stdio.h>

#include "sm/base/memory.h"
#include "sm/base/text.h"
#include "sm/fabric/servers.h"

bool name_is_guid(const char *name, uint64_t *guid)
{
	return text_bare_guid(name, guid) || text_guid(name, guid);
}

struct label name_without_domain(const char *name)
{
	const char *dot = name + strcspn(name, ". "), *gap = name + strcspn(name, " ");
	const char *end = *dot == '.' && isalpha((unsigned char)dot[1]) ? dot : gap;
	struct label label;

	snprintf(label.text, sizeof(label.text), "%.*s%s%s", (int)(end - name), name,
		 *gap ? " " : "", gap + strspn(gap, " "));
	return label;
}

static void add_name(struct name_index *index, const struct node *node, enum name_kind kind,
		     const char *name)
{
	if (*name && (kind == NAME_FULL || strcasecmp(name, node->name) != 0))
		*APPEND(index->entries, index->count) =
			(struct name_entry){ or_die(strdup(name)), kind, node };
}

static void add_names(struct name_index *index, const struct node *node)
{
	struct label server = server_name(node);
	char text[2 * sizeof(server)];

	add_name(index, node, NAME_FULL, node->name);
	text_clean(text, NAME_SIZE, (const char *)node->description, SMP_DATA);
	add_name(index, node, NAME_DESCRIPTION, text);
	add_name(index, node, NAME_SERVER, server.text);
	if (is_switch(node)) {
		add_name(index, node, NAME_SHORT, shortened_name(node->name).text);
	} else if (server.text[0] && *adapter_name(node)) {
		/* The same without the host's domain. */
		snprintf(text, sizeof(text), "%s %s", server.text, adapter_name(node));
		add_name(index, node, NAME_SHORT, text);
	}
}

static int by_node(const void *a, const void *b)
{
	const struct name_entry *x = a, *y = b;

	return compare_u64(x->node->index, y->node->index);
}

static int order_of(const struct name_entry *entry, const char *name, int kind)
{
	int order = strcasecmp(entry->name, name);

	return order ? order : (int)entry->kind - kind;
}

static int by_name(const void *a, const void *b)
{
	const struct name_entry *y = b;
	int order = order_of(a, y->name, y->kind);

	return order ? order : by_node(a, b);
}

void name_index_build(struct name_index *index, const struct fabric *fabric)
{
	*index = (struct name_index){ .fabric = fabric };
	FOR_EACH_NODE(node, fabric)
		if (node->present)
			add_names(index, node);
	sort(index->entries, index->count, sizeof(*index->entries), by_name);
}

void name_index_free(struct name_index *index)
{
	for (size_t i = 0; i < index->count; i++)
		free(index->entries[i].name);
	free(index->entries);
}

/* Unlike bsearch, this finds where a run of equal entries starts. */
static size_t count_before(const struct name_index *index, const char *name, int kind)
{
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (order_of(&index->entries[middle], name, kind) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct namesakes find_guid(const struct fabric *fabric, uint64_t guid)
{
	const struct node *node = fabric_node(fabric, guid);
	const struct port *port = node ? NULL : fabric_port(fabric, guid);

	node = port ? port->node : node;
	if (!node || !node->present)
		return (struct namesakes){ 0 };
	return (struct namesakes){ .only = node,
				   .port = port && port->number ? port : NULL,
				   .count = 1 };
}

static struct namesakes find_name(const struct name_index *index, const char *name)
{
	size_t first = count_before(index, name, NAME_FULL);

	if (first == index->count || strcasecmp(index->entries[first].name, name) != 0)
		return (struct namesakes){ 0 };
	const struct name_entry *entry = &index->entries[first];
	size_t count = count_before(index, name, (int)entry->kind + 1) - first;

	return (struct namesakes){ .only = count == 1 ? entry->node : NULL,
				   .entries = entry,
				   .count = count,
				   .are_one_server = entry->kind == NAME_SERVER };
}

struct namesakes name_index_find(const struct name_index *index, const char *name)
{
	uint64_t guid;

	if (name_is_guid(name, &guid) && find_guid(index->fabric, guid).only)
		return find_guid(index->fabric, guid);
	struct namesakes found = find_name(index, name);

	return found.count ? found : find_name(index, name_without_domain(name).text);
}

bool namesakes_include(const struct namesakes *namesakes, const struct node *node)
{
	if (!namesakes->entries)
		return node == namesakes->only;
	return bsearch(&(struct name_entry){ .node = node }, namesakes->entries, namesakes->count,
		       sizeof(*namesakes->entries), by_node);
}

bool is_nameless(const struct name_index *index, const struct node *node)
{
	uint64_t guid;

	if (!is_switch(node))
		return node->type == NODE_ADAPTER && is_host(node) && !server_name(node).text[0];
	return strcasestr(node->name, "Mellanox Technologies") || name_is_guid(node->name, &guid) ||
	       name_index_find(index, node->name).count > 1;
}
