/* Names nodes, and knows which names would not say who is meant. A host chooses its own. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "sm/base/memory.h"
#include "sm/base/text.h"
#include "sm/fabric/fabric.h"

enum bearer { BEARER_SWITCH, BEARER_SHORT_NAME, BEARER_OTHER, BEARERS };

/* How many nodes bear one name. Two names with one hash merely get GUIDs that they do not need. */
struct namesakes {
	uint64_t hash;
	uint32_t bearers[BEARERS];
};

struct label shortened_name(const char *name)
{
	const char *start = strchr(name, ';'), *end = start ? strrchr(start, ':') : NULL;
	const char *part = end ? strchr(end, '/') : NULL, *unit = end ? strrchr(end, '/') : NULL;
	struct label label;

	/* A director's boards share a name, and differ in the middle: "MF0;ib1:MCS8500/L01/U1". */
	if (strncmp(name, "MF0;", strlen("MF0;")) != 0 || !end || end == start + 1)
		snprintf(label.text, sizeof(label.text), "%s", name);
	else
		snprintf(label.text, sizeof(label.text), "%.*s%.*s", (int)(end - start - 1),
			 start + 1, (int)(unit - part), part ? part : "");
	return label;
}

static uint64_t hash_of(const char *name)
{
	char folded[NAME_SIZE];
	size_t length = 0;

	for (; name[length]; length++)
		folded[length] = (char)tolower((unsigned char)name[length]);
	return (uint64_t)digest_of(folded, length) << 32 | digest_of(folded, length / 2);
}

static struct namesakes *namesakes_of(const struct index *names, const char *name)
{
	uint64_t *key = index_find(names, hash_of(name));

	return key ? OWNER_OF(key, struct namesakes, hash) : NULL;
}

static void count_bearer(struct index *names, const char *name, enum bearer bearer, int change)
{
	static const uint32_t nobody[BEARERS];
	struct namesakes *namesakes = namesakes_of(names, name);

	if (!namesakes) {
		ALLOCATE(namesakes, 1)->hash = hash_of(name);
		index_add(names, &namesakes->hash);
	}
	namesakes->bearers[bearer] += change;
	if (memcmp(namesakes->bearers, nobody, sizeof(nobody)) != 0)
		return;
	index_remove(names, &namesakes->hash);
	free(namesakes);
}

/* A node that is called by its own GUID is not counted, which spares discovery the work. */
static void count_name(const struct node *node, int change)
{
	if (!node->names || node->is_nameless)
		return;
	count_bearer(node->names, node->name, is_switch(node) ? BEARER_SWITCH : BEARER_OTHER,
		     change);
	if (is_switch(node))
		count_bearer(node->names, short_name(node).text, BEARER_SHORT_NAME, change);
}

void node_drop_name(struct node *node)
{
	count_name(node, -1);
	node->is_nameless = true;
}

void node_set_name(struct node *node, const char *mapped_name)
{
	node_drop_name(node);
	if (mapped_name)
		text_clean(node->name, NAME_SIZE, mapped_name, strlen(mapped_name));
	else
		text_clean(node->name, NAME_SIZE, (const char *)node->description, SMP_DATA);
	node->is_nameless = !node->name[0];
	if (node->is_nameless)
		snprintf(node->name, NAME_SIZE, "0x%016" PRIx64, node->guid);
	count_name(node, 1);
}

/* Such a name reads as a LID, as a GUID, as another node's port, or as another node's label. */
static bool is_misleading(const struct node *node)
{
	const char *name = node->name, *colon = strrchr(name, ':');
	size_t length = strlen(name);
	uint64_t number;

	if (text_number(name, &number))
		return number != node->guid;
	return strstr(name, "(0x") || text_bare_guid(name, &number) ||
	       (!is_switch(node) &&
		(name[length - 1] == ']' || (colon && text_number(colon + 1, &number))));
}

bool name_is_ambiguous(const struct node *node)
{
	const struct namesakes *namesakes =
		node->names && !node->is_nameless ? namesakes_of(node->names, node->name) : NULL;

	if (!namesakes)
		return false;
	const uint32_t *bearers = namesakes->bearers;

	if (is_switch(node))
		return bearers[BEARER_SWITCH] > 1 || is_misleading(node);
	return bearers[BEARER_OTHER] > 1 || bearers[BEARER_SWITCH] || bearers[BEARER_SHORT_NAME] ||
	       is_misleading(node);
}

static struct label with_number(const char *name, const struct port *port)
{
	struct label label;

	if (port->number == 0 || (port->node->port_count == 1 && !is_switch(port->node)))
		snprintf(label.text, sizeof(label.text), "%s", name);
	else
		snprintf(label.text, sizeof(label.text), "%.*s[%u]",
			 (int)(sizeof(label.text) - sizeof("[254]")), name, port->number);
	return label;
}

struct label node_label(const struct node *node)
{
	struct label label;

	if (name_is_ambiguous(node))
		snprintf(label.text, sizeof(label.text), "%s (0x%016" PRIx64 ")", node->name,
			 node->guid);
	else
		snprintf(label.text, sizeof(label.text), "%s", node->name);
	return label;
}

struct label port_label(const struct port *port)
{
	return with_number(node_label(port->node).text, port);
}

struct label port_name(const struct port *port)
{
	return with_number(port->node->name, port);
}
