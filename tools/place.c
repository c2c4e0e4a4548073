/* Finds the node or port that the operator means. */
#include "tools/place.h"

#include <inttypes.h>

#include "sm/base/memory.h"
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

/* Of two that match alike, a node that is present beats one that is gone. */
static struct search find_by_name(const struct fabric *fabric, const char *text)
{
	struct search found = { NO_MATCH, NULL, NULL };

	FOR_EACH_NODE(node, fabric) {
		enum match match = *text ? match_of(node, text) : NO_MATCH;

		if (match == NO_MATCH || match < found.match)
			continue;
		if (match > found.match || node->present > found.best->present)
			found = (struct search){ match, node, NULL };
		else if (node->present < found.best->present)
			continue;
		else if (compare_nodes(&node, &found.best) < 0)
			found = (struct search){ match, node, found.best };
		else
			found.rival = node;
	}
	return found;
}

static bool find_by_number(const struct fabric *fabric, const char *text, struct place *place)
{
	uint64_t number;

	if (strlen(text) == 16 && strspn(text, "0123456789abcdefABCDEF") == 16)
		number = strtoull(text, NULL, 16);
	else if (!text_number(text, &number))
		return false;
	struct port *port = number < LID_LIMIT ? fabric_port_at_lid(fabric, number) : NULL;

	place->lid = port ? number : 0;
	port = port ? port : fabric_port(fabric, number);
	place->node = port ? port->node : fabric_node(fabric, number);
	place->port = port && port->number ? port : NULL;
	return place->node;
}

static bool refuse_name(struct query *query, const char *text)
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
	return false;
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

/* With `any_adapter`, the name of a server that has several finds the first. */
static bool find(struct query *query, const char *text, struct place *place, bool any_adapter)
{
	const struct fabric *fabric = &query->subnet.fabric;
	char name[2 * NAME_SIZE];
	unsigned long number = 0;

	*place = (struct place){ 0 };
	text_clean(name, sizeof(name), text, strlen(text));
	struct search found = find_by_name(fabric, name);

	place->by_port_number = !found.best && cut_port(name, &number);
	if (place->by_port_number)
		found = find_by_name(fabric, name);
	if (!find_by_number(fabric, name, place)) {
		if (!found.best)
			return refuse_name(query, name);
		if (found.rival && !(any_adapter && found.match == BY_SERVER))
			return WRONG_CALL(query,
					  "\"%s\" could be %s (0x%016" PRIx64
					  ") or %s (0x%016" PRIx64
					  "); give a full name, a GUID or a LID",
					  name, found.best->name, found.best->guid,
					  found.rival->name, found.rival->guid);
		place->node = found.best;
	}
	if (!place->by_port_number)
		return true;
	if (!number || number > place->node->port_count)
		return WRONG_CALL(query, "%s has ports 1 to %u", place->node->name,
				  place->node->port_count);
	place->port = &place->node->ports[number];
	place->lid = 0;
	return true;
}

bool find_place(struct query *query, const char *text, struct place *place)
{
	return find(query, text, place, false);
}

bool find_argument(struct query *query, struct place *place)
{
	*place = (struct place){ 0 };
	return !query_argument(query) || find_place(query, query_argument(query), place);
}

bool find_end_port(struct query *query, const char *text, struct place *place)
{
	if (!find(query, text, place, true))
		return false;
	FOR_EACH_PORT(port, place->node)
		if (!place->port && is_attached(port))
			place->port = port;
	if (place->port)
		place->port = end_port_of(place->port);
	if (!place->port || !is_attached(place->port))
		return fail(&query->problem, "%s is not attached to the fabric now",
			    place->port ? port_label(place->port).text : place->node->name);
	if (!place->lid)
		place->lid = place->port->lid;
	return place->lid || fail(&query->problem, "%s has no LID", port_label(place->port).text);
}

struct port *find_link_or_switch(struct query *query, const char *text)
{
	struct place place;
	unsigned int cables = 0;

	if (!find_place(query, text, &place))
		return NULL;
	if (place.port || is_switch(place.node))
		return place.port ? place.port : place.node->ports;
	FOR_EACH_CABLE_PORT(port, place.node) {
		cables += far_end(port) != NULL;
		place.port = far_end(port) ? port : place.port;
	}
	if (cables == 1)
		return place.port;
	WRONG_CALL(query, "%s has %u cables; name one as NODE[PORT]", place.node->name, cables);
	return NULL;
}
