/* trace and path: what lies between two nodes. */
#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/readings.h"
#include "tools/analysis/servers.h"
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
		fail(&trip->why, "the route goes round in a loop through %s",
		     node_label(node).text);
	else if (!number || number == ROUTE_NO_PORT)
		fail(&trip->why, "%s has no route to LID %u", node_label(node).text, to->lid);
	else if (!out || !has_link(out))
		fail(&trip->why, "%s sends LID %u to port %u, which has no link",
		     node_label(node).text, to->lid, number);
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

static json_t *new_errors_json(const struct port *port)
{
	return measure_of(port, COUNTER_SYMBOL_ERRORS).known
		       ? json_integer(port->counters->cable_errors)
		       : json_null();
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
	return json_pack("{so so ss so so so so so so}", "from", port_json(out), "to",
			 port_json(in), "rate", rate_label(cable_rate(out)).text, "gbps",
			 gbps_json(cable_mbps(out)), "routes", routes_json(fabric, out), "errors",
			 polled ? json_integer(errors) : json_null(), "new_errors",
			 new_errors_json(in), "new_errors_back", new_errors_json(out), "wait_per_s",
			 wait.has_rate ? rounded_json(wait.per_second) : json_null());
}

/* The hops there, and then those back. */
static const struct port *exit_at(const struct pair *pair, size_t hop)
{
	return hop < pair->there.length ? pair->there.exits[hop]
					: pair->back.exits[hop - pair->there.length];
}

static void summarise_trace(struct query *query, const struct pair *pair)
{
	const struct port *slowest = NULL;
	uint32_t least = UINT32_MAX, most = 0;
	char remark[4 * NAME_SIZE] = "";

	for (size_t i = 0; i < pair->there.length + pair->back.length; i++) {
		const struct port *out = exit_at(pair, i);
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

static bool add_rail(struct query *query, json_t *rows, struct port *from, struct port *to)
{
	struct pair pair = { .from = { from->node, from, .lid = from->lid },
			     .to = { to->node, to, .lid = to->lid } };
	uint32_t mbps = UINT32_MAX;
	int errors = 0;

	if (!travel(query, &pair.there, &pair.from, &pair.to) ||
	    !travel(query, &pair.back, &pair.to, &pair.from))
		return false;
	for (size_t i = 0; i < pair.there.length + pair.back.length; i++) {
		const struct port *out = exit_at(&pair, i);

		mbps = MIN(mbps, cable_mbps(out));
		errors += out->peer->counters ? out->peer->counters->cable_errors : 0;
	}
	bool arrives = pair.there.arrives && pair.back.arrives;

	add_row(rows, "{so so ss so so so}", "from", port_json(from), "to", port_json(to), "state",
		arrives ? "up" : "fault", "links",
		arrives ? json_integer(pair.there.length) : json_null(), "gbps",
		gbps_json(arrives ? mbps : 0), "new_errors",
		arrives && !query->subnet.is_capture ? json_integer(errors) : json_null());
	query->fault |= !arrives;
	return true;
}

/* The first line is about the first adapters, and alone it would hide why the command fails. */
static void tell_broken_rails(struct query *query, const json_t *rows)
{
	const char *summary = text_in(query->result, "summary");
	size_t broken = 0;

	for (size_t i = 0; i < json_array_size(rows); i++)
		broken += !strcmp(text_in(json_array_get(rows, i), "state"), "fault");
	if (broken)
		query_summarise(query, "%s%s%zu of their %zu rail%s %s broken.", summary,
				*summary ? " " : "", broken, json_array_size(rows),
				plural(json_array_size(rows)), broken == 1 ? "is" : "are");
}

/* Between two servers, each adapter is paired with the one of its name. */
static bool list_rails(struct query *query, const struct pair *pair)
{
	struct servers servers;
	bool listed = true;

	if (!*pair->from.server.text || !*pair->to.server.text)
		return true;
	servers_find(&servers, &query->subnet.fabric, NULL);
	const struct server *from = servers.of_node[pair->from.node->index],
			    *to = servers.of_node[pair->to.node->index];
	json_t *rows = query_list(query, "rails");

	for (size_t i = 0; from && to && i < from->port_count; i++)
		for (size_t k = 0; listed && k < to->port_count; k++)
			if (same_adapter(from->ports[i], to->ports[k]))
				listed = add_rail(query, rows, from->ports[i], to->ports[k]);
	tell_broken_rails(query, rows);
	servers_free(&servers);
	return listed;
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
	return list_rails(query, &pair);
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
	return list_rails(query, &pair);
}
