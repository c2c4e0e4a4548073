/* trace and path: what lies between two nodes. */
#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/readings.h"
#include "tools/commands/commands.h"
#include "tools/place.h"

struct trip {
	const struct port *exits[MAX_HOPS + 1];
	size_t length;
	bool arrives;
	struct problem why; /* if it does not */
};

struct pair {
	struct place from, to;
	struct trip there, back;
};

static bool has_left(const struct trip *trip, const struct node *node)
{
	for (size_t i = 0; i < trip->length; i++)
		if (trip->exits[i]->node == node)
			return true;
	return false;
}

/* The port by which a packet leaves the node of `at`; or NULL, and then the trip says why. */
static const struct port *next_exit(struct trip *trip, const struct port *at,
				    const struct place *to)
{
	const struct port *out = path_exit(at, to->lid);
	const struct node *node = at->node;
	unsigned int number = is_switch(node) ? switch_port_for(node, to->lid) : at->number;

	if (is_switch(node) ? node == to->node && !number : at == to->port)
		trip->arrives = true;
	else if (trip->length && !is_switch(node))
		fail(&trip->why, "the route ends at %s instead", port_label(at).text);
	else if (has_left(trip, node))
		fail(&trip->why, "the route goes round in a loop through %s", node->name);
	else if (!number || number == ROUTE_NO_PORT)
		fail(&trip->why, "%s has no route to LID %u", node->name, to->lid);
	else if (!out || !has_link(out))
		fail(&trip->why, "%s sends LID %u to port %u, which has no link", node->name,
		     to->lid, number);
	else if (!link_is_active(out))
		fail(&trip->why, "the link at %s is not Active", port_label(out).text);
	else if (trip->length == COUNT(trip->exits))
		fail(&trip->why, "the route is too long");
	else
		return out;
	return NULL;
}

/* Fetches only the tables on the way. False if one cannot be had. */
static bool travel(struct query *query, struct trip *trip, const struct place *from,
		   const struct place *to)
{
	const struct port *at = from->port;

	while (query_load_node(query, at->node)) {
		const struct port *out = next_exit(trip, at, to);

		if (!out)
			return true;
		trip->exits[trip->length++] = out;
		at = out->peer;
	}
	return false;
}

static bool load_pair(struct query *query, struct pair *pair, unsigned int sections)
{
	return query_load_lazily(query, sections) &&
	       find_end_port(query, query->arguments.items[0], &pair->from) &&
	       find_end_port(query, query->arguments.items[1], &pair->to) &&
	       travel(query, &pair->there, &pair->from, &pair->to) &&
	       travel(query, &pair->back, &pair->to, &pair->from);
}

/* Returns whether each reaches the other. If not, the summary says why. */
static bool judge_pair(struct query *query, const struct pair *pair)
{
	struct label from = port_label(pair->from.port), to = port_label(pair->to.port);

	query->fault = !pair->there.arrives || !pair->back.arrives;
	if (!pair->there.arrives)
		query_summarise(query, "%s cannot reach %s: %s.", from.text, to.text,
				pair->there.why.text);
	else if (!pair->back.arrives)
		query_summarise(query, "%s cannot answer %s: %s.", to.text, from.text,
				pair->back.why.text);
	query_set(query, "reachable", json_boolean(!query->fault));
	return !query->fault;
}

/* The hosts' LIDs that a switch forwards through this port. */
static json_t *routes_json(const struct fabric *fabric, const struct port *port)
{
	int routes = 0;

	if (!is_switch(port->node))
		return json_null();
	for (unsigned int lid = 1; lid <= fabric->top_lid; lid++)
		routes += switch_port_for(port->node, lid) == port->number && fabric->by_lid[lid] &&
			  is_attached(fabric->by_lid[lid]) && is_host(fabric->by_lid[lid]->node);
	return json_integer(routes);
}

static json_t *hop_row(const struct fabric *fabric, const struct port *out)
{
	const struct port *in = out->peer;
	struct measure wait = measure_of(out, COUNTER_WAIT);
	bool polled = measure_of(in, COUNTER_SYMBOL_ERRORS).known;
	json_int_t errors = 0;

	/* What goes wrong on the way is counted where it arrives. */
	for (int counter = 0; counter < CABLE_COUNTERS; counter++)
		errors += (json_int_t)measure_of(in, counter).total;
	return json_pack("{so so ss so so so so so}", "from", port_json(out), "to", port_json(in),
			 "rate", rate_label(cable_rate(out)).text, "gbps",
			 gbps_json(cable_mbps(out)), "routes", routes_json(fabric, out), "errors",
			 polled ? json_integer(errors) : json_null(), "new_errors",
			 polled ? json_integer(in->counters->cable_errors) : json_null(),
			 "wait_per_s", wait.has_rate ? rounded_json(wait.per_second) : json_null());
}

static void summarise_trace(struct query *query, const struct pair *pair)
{
	const struct port *slowest = NULL;
	uint32_t least = UINT32_MAX, most = 0;
	char remark[4 * NAME_SIZE] = "";

	for (size_t i = 0; i < pair->there.length + pair->back.length; i++) {
		const struct port *out = i < pair->there.length
						 ? pair->there.exits[i]
						 : pair->back.exits[i - pair->there.length];
		uint32_t mbps = cable_mbps(out);

		slowest = mbps < least ? out : slowest;
		least = MIN(least, mbps);
		most = MAX(most, mbps);
	}
	if (slowest && least && least < most)
		snprintf(remark, sizeof(remark), "; %s holds it to %g Gb/s",
			 port_label(slowest).text, least / 1000.0);
	if (!query->subnet.is_capture && pair->from.port->pkey_count && pair->to.port->pkey_count &&
	    !shared_pkey(pair->from.port, pair->to.port)) {
		query_summarise(
			query,
			"%s (LID %u) has a route to %s (LID %u), but cannot use it: they share no partition in which one is a full member.",
			port_label(pair->from.port).text, pair->from.lid,
			port_label(pair->to.port).text, pair->to.lid);
		query_set(query, "share_partition", json_false());
		return;
	}
	query_summarise(query, "%s (LID %u) reaches %s (LID %u) over %zu link%s%s.",
			port_label(pair->from.port).text, pair->from.lid,
			port_label(pair->to.port).text, pair->to.lid, pair->there.length,
			plural(pair->there.length), remark);
}

static void list_trip(struct query *query, const char *key, const struct trip *trip)
{
	json_t *rows = query_list(query, key);

	for (size_t i = 0; i < trip->length; i++)
		json_array_append_new(rows, hop_row(&query->subnet.fabric, trip->exits[i]));
}

bool run_trace(struct query *query)
{
	struct pair pair = { 0 };

	if (!load_pair(query, &pair, TOPOLOGY))
		return false;
	if (judge_pair(query, &pair))
		summarise_trace(query, &pair);
	list_trip(query, "forward", &pair.there);
	list_trip(query, "reverse", &pair.back);
	return true;
}

static json_t *shared_row(const struct subnet *subnet, const struct pair *pair, uint16_t pkey)
{
	const struct partition *partition = NULL;

	for (size_t i = 0; i < subnet->partition_count; i++)
		if (subnet->partitions[i].pkey == (pkey & ~PKEY_FULL))
			partition = &subnet->partitions[i];
	return json_pack("{ss? so si ss ss}", "partition", partition ? partition->name : NULL,
			 "pkey", json_sprintf("0x%04x", pkey & ~PKEY_FULL), "sl",
			 partition ? partition->sl : 0, "from",
			 pkey & PKEY_FULL ? "full" : "limited", "to",
			 port_pkey(pair->to.port, pkey) & PKEY_FULL ? "full" : "limited");
}

static void list_shared(struct query *query, const struct pair *pair)
{
	const struct port *from = pair->from.port, *to = pair->to.port;
	json_t *rows = query_list(query, "partitions");

	for (size_t i = 0; i < from->pkey_count; i++)
		if (ports_share(from, to, from->pkeys[i]) &&
		    port_pkey(from, from->pkeys[i]) == from->pkeys[i])
			json_array_append_new(rows,
					      shared_row(&query->subnet, pair, from->pkeys[i]));
	if (json_array_size(rows) || query->subnet.is_capture)
		return;
	query_summarise(
		query, "%s cannot reach %s: they share no partition in which one is a full member.",
		port_label(from).text, port_label(to).text);
	query_set(query, "reachable", json_false());
	query->fault = true;
}

bool run_path(struct query *query)
{
	struct pair pair = { 0 };
	struct path path;

	if (!load_pair(query, &pair, TOPOLOGY | SECTION(PARTITIONS)))
		return false;
	query_set(query, "from", port_json(pair.from.port));
	query_set(query, "from_lid", json_integer(pair.from.lid));
	query_set(query, "to", port_json(pair.to.port));
	query_set(query, "to_lid", json_integer(pair.to.lid));
	if (!judge_pair(query, &pair) ||
	    !path_walk(pair.from.port, pair.from.lid, pair.to.port, pair.to.lid, &path))
		return true;
	query_set(query, "links", json_integer(pair.there.length));
	query_set(query, "gbps", gbps_json(path.mbps));
	query_set(query, "mtu",
		  query->subnet.is_capture ? json_null() : json_integer(mtu_bytes(path.mtu)));
	list_shared(query, &pair);
	return true;
}
