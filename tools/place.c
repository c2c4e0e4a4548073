/* Finds the node or port that the operator means. */
#include "tools/place.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/cabling/names.h"
#include "tools/analysis/naming.h"

/* From the worst to the best. */
enum match { NO_MATCH, BY_SERVER, BY_SHORT_NAME, BY_OTHER_CASE, BY_NAME };

struct search {
	enum match match;
	struct node *best; /* of equally good matches, the first by name */
	struct node *rival; /* another of those, or NULL */
};

static enum match match_of(const struct node *node, const char *text)
{
	if (!strcmp(text, node->name))
		return BY_NAME;
	if (!strcasecmp(text, node->name) ||
	    (strlen(text) <= SMP_DATA &&
	     !strncasecmp(text, (const char *)node->description, SMP_DATA)))
		return BY_OTHER_CASE;
	/* A short cut: but for a director's boards, the other names are parts of the full one. */
	if (!strcasestr(node->name, text) && !strchr(text, '/'))
		return NO_MATCH;
	if (is_switch(node))
		return strcasecmp(text, short_name(node).text) ? NO_MATCH : BY_SHORT_NAME;
	return strcasecmp(text, server_name(node).text) ? NO_MATCH : BY_SERVER;
}

/* A host chooses its own name, so any match of a switch beats any other. */
static int rank_of(const struct node *node, enum match match, bool prefers_gone)
{
	return (is_switch(node) * (BY_NAME + 1) + (int)match) * 2 + (node->present != prefers_gone);
}

static struct search find_by_name(const struct fabric *fabric, const char *text, bool prefers_gone)
{
	struct search found = { NO_MATCH, NULL, NULL };

	FOR_EACH_NODE(node, fabric) {
		enum match match = *text ? match_of(node, text) : NO_MATCH;
		int lead = rank_of(node, match, prefers_gone) -
			   (found.best ? rank_of(found.best, found.match, prefers_gone) : -1);

		if (match == NO_MATCH)
			continue;
		/* The adapters of one server belong together, whether or not they are there. */
		if (match == BY_SERVER && found.match == BY_SERVER && lead)
			found = (struct search){ match, lead > 0 ? node : found.best,
						 lead > 0 ? found.best : node };
		else if (lead > 0)
			found = (struct search){ match, node, NULL };
		else if (!lead && compare_nodes(&node, &found.best) < 0)
			found = (struct search){ match, node, found.best };
		else if (!lead)
			found.rival = node;
	}
	return found;
}

static bool find_by_number(const struct fabric *fabric, const char *text, struct place *place)
{
	uint64_t number;

	if (!text_bare_guid(text, &number) && !text_number(text, &number))
		return false;
	struct port *port = number < LID_LIMIT ? fabric_port_at_lid(fabric, number) : NULL;

	place->lid = port ? number : 0;
	port = port ? port : fabric_port(fabric, number);
	place->node = port ? port->node : fabric_node(fabric, number);
	place->port = port && port->number ? port : NULL;
	return place->node;
}

static void refuse_name(struct query *query, const char *text)
{
	const struct fabric *fabric = &query->subnet.fabric;
	struct label *others = allocate(fabric->node_count, sizeof(*others));
	struct suggestion near = { .typed = text };

	FOR_EACH_NODE(node, fabric) {
		others[node->index] = is_switch(node) ? short_name(node) : server_name(node);
		suggestion_offer(&near, node->name);
		if (others[node->index].text[0])
			suggestion_offer(&near, others[node->index].text);
	}
	if (near.best)
		WRONG_CALL(query, "there is no node \"%s\"; did you mean \"%s\"?", text, near.best);
	else
		WRONG_CALL(query, "there is no node \"%s\"; `ibsmquery nodes` lists them", text);
	free(others);
}

/* Cuts [PORT] or :PORT off the end. */
static bool cut_port(char *text, unsigned long *number)
{
	size_t length = strlen(text);
	bool bracket = length && text[length - 1] == ']';
	char *mark = strrchr(text, bracket ? '[' : ':');
	size_t digits = mark ? strspn(mark + 1, "0123456789") : 0;

	if (!digits || mark + 1 + digits + bracket != text + length)
		return false;
	*number = strtoul(mark + 1, NULL, 10);
	*mark = '\0';
	return true;
}

/* Of a label such as "NAME (0x0002c90300000100)[7]", leaves only the GUID and the port. */
static void cut_to_guid(char *text)
{
	enum { GUID_LENGTH = 18 };
	char *open = strrchr(text, '(');

	if (!open || open == text || strncmp(open, "(0x", strlen("(0x")) != 0 ||
	    strcspn(open, ")") != GUID_LENGTH + 1 || !open[GUID_LENGTH + 1])
		return;
	memmove(text, open + 1, GUID_LENGTH);
	memmove(text + GUID_LENGTH, open + GUID_LENGTH + 2, strlen(open + GUID_LENGTH + 1));
}

/* A name may itself end like a port. But a host's name must not hide a port of another node. */
static struct search find_with_port(const struct fabric *fabric, char *name, bool prefers_gone,
				    struct place *place, unsigned long *number)
{
	struct search whole = find_by_name(fabric, name, prefers_gone);

	if ((whole.best && is_switch(whole.best)) || !cut_port(name, number))
		return whole;
	struct search part = find_by_name(fabric, name, prefers_gone);

	place->by_port_number = part.best || !whole.best || find_by_number(fabric, name, place);
	return place->by_port_number ? part : whole;
}

static bool find(struct query *query, const char *text, struct place *place, bool prefers_gone)
{
	const struct fabric *fabric = &query->subnet.fabric;
	char name[2 * NAME_SIZE];
	unsigned long number = 0;

	*place = (struct place){ 0 };
	text_clean(name, sizeof(name), text, strlen(text));
	cut_to_guid(name);
	struct search found = find_with_port(fabric, name, prefers_gone, place, &number);

	if (!found.best)
		found = find_by_name(fabric, name_without_domain(name).text, prefers_gone);
	if (!find_by_number(fabric, name, place)) {
		if (!found.best) {
			refuse_name(query, name);
			return false;
		}
		if (found.rival && (found.match != BY_SERVER || place->by_port_number))
			return WRONG_CALL(query,
					  "\"%s\" could be %s (0x%016" PRIx64
					  ") or %s (0x%016" PRIx64
					  "); give a full name, a GUID or a LID",
					  name, found.best->name, found.best->guid,
					  found.rival->name, found.rival->guid);
		place->node = found.best;
		if (found.rival)
			place->server = server_name(found.best);
	}
	if (!place->by_port_number)
		return true;
	if (!number || number > place->node->port_count)
		return WRONG_CALL(query, "%s has ports 1 to %u", node_label(place->node).text,
				  place->node->port_count);
	place->port = &place->node->ports[number];
	place->lid = 0;
	return true;
}

bool find_place(struct query *query, const char *text, struct place *place)
{
	return find(query, text, place, false);
}

bool find_gone_place(struct query *query, const char *text, struct place *place)
{
	return find(query, text, place, true);
}

bool find_argument(struct query *query, struct place *place)
{
	*place = (struct place){ 0 };
	return !query_argument(query) || find_place(query, query_argument(query), place);
}

bool place_has_node(const struct place *place, const struct node *node)
{
	return !place->node || place->node == node ||
	       (*place->server.text && !strcasecmp(place->server.text, server_name(node).text));
}

bool place_has_port(const struct place *place, const struct port *port)
{
	return place->port ? place->port == port : place_has_node(place, port->node);
}

bool find_end_port(struct query *query, const char *text, struct place *place)
{
	if (!find_place(query, text, place))
		return false;
	FOR_EACH_PORT(port, place->node)
		if (!place->port && is_attached(port))
			place->port = port;
	if (place->port)
		place->port = end_port_of(place->port);
	if (!place->port || !is_attached(place->port))
		return fail(&query->problem, "%s is not attached to the fabric now",
			    place->port ? port_label(place->port).text
					: node_label(place->node).text);
	if (!place->lid)
		place->lid = place->port->lid;
	return place->lid || fail(&query->problem, "%s has no LID", port_label(place->port).text);
}

static bool add_links_or_switch(struct query *query, const char *text, struct port_list *list)
{
	size_t before = list->count;
	struct place place;

	if (!find_place(query, text, &place))
		return false;
	if (place.port || is_switch(place.node)) {
		*APPEND(list->ports, list->count) = place.port ? place.port : place.node->ports;
		return true;
	}
	FOR_EACH_NODE(node, &query->subnet.fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (far_end(port) && !is_switch(node) && place_has_node(&place, node))
				*APPEND(list->ports, list->count) = port;
	sort(list->ports + before, list->count - before, sizeof(*list->ports), compare_ports);
	return list->count > before ||
	       WRONG_CALL(query, "%s has no cable", node_label(place.node).text);
}

bool find_links_or_switches(struct query *query, const struct words *texts, struct port_list *list)
{
	for (size_t i = 0; i < texts->count; i++)
		if (!add_links_or_switch(query, texts->items[i], list))
			return false;
	return true;
}
