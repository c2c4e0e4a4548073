/*
 * Finds adapters on the wrong rail, and servers that lack one. A rail is the adapters that have the
 * same name in each server, and as a rule the leaves that they are cabled to.
 */
#include <ctype.h>
#include <stdio.h>

#include "sm/base/memory.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/servers.h"

enum { LEAST_RAIL_VOTES = 3, MOST_BUILDS = 64 };

/* The adapter port behind a leaf's port, if its server has others. */
static const struct port *rail_port(const struct port *port, const struct servers *servers)
{
	const struct server *server =
		far_end(port) ? servers->of_node[far_end(port)->node->index] : NULL;

	return server && server->port_count > 1 ? far_end(port) : NULL;
}

/*
 * A leaf is on a rail if two thirds of its servers use the same adapter for it. Returns one such
 * adapter port, which the Boyer-Moore majority vote finds.
 */
static const struct port *rail_of(const struct node *leaf, const struct servers *servers)
{
	const struct port *leader = NULL;
	unsigned int lead = 0, votes = 0, voters = 0;

	FOR_EACH_CABLE_PORT(port, leaf) {
		const struct port *voter = rail_port(port, servers);

		if (!voter)
			continue;
		leader = lead ? leader : voter;
		lead += same_adapter(voter, leader) ? 1 : -1;
		voters++;
	}
	FOR_EACH_CABLE_PORT(port, leaf)
		votes += leader && rail_port(port, servers) && same_adapter(far_end(port), leader);
	return votes >= LEAST_RAIL_VOTES && 3 * votes >= 2 * voters ? leader : NULL;
}

static const struct port *adapter_like(const struct server *server, const struct port *port)
{
	for (size_t i = 0; i < server->port_count; i++)
		if (same_adapter(server->ports[i], port))
			return server->ports[i];
	return NULL;
}

/* Only a server that has the rail's adapter can be wrong: others just name theirs differently. */
static bool is_on_wrong_rail(const struct server *server, const struct port *port,
			     const struct port *rail)
{
	return rail && !same_adapter(port, rail) && adapter_like(server, rail);
}

/* "mlx5_0" or "HCA-1[2]": the port's label without its server. */
static struct label adapter_label(const struct port *port)
{
	size_t server = adapter_name(port->node) - port->node->name;
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s", port_name(port).text + server);
	return label;
}

static void check_wrong_rails(struct findings *findings, const struct server *server,
			      const struct port *const *rails)
{
	for (size_t i = 0; i < server->port_count; i++) {
		const struct port *port = server->ports[i];
		const struct port *rail = rails[far_end(port)->node->index];

		if (has_link(port) && is_on_wrong_rail(server, port, rail))
			finding_add(findings, FINDING_WRONG_RAIL, port->peer, 0,
				    "%s is cabled to %s, on the rail of %s", port_label(port).text,
				    port_label(port->peer).text, adapter_label(rail).text);
	}
}

/* Servers that have adapters of the same names. */
struct build {
	const struct server *first;
	size_t servers;
};

static bool has_all_of(const struct server *server, const struct server *other)
{
	for (size_t i = 0; i < other->port_count; i++)
		if (!adapter_like(server, other->ports[i]))
			return false;
	return true;
}

/* The build that the server has, which is made if there is room. */
static struct build *build_of(struct build *builds, const struct server *server)
{
	for (struct build *build = builds; build < builds + MOST_BUILDS; build++) {
		build->first = build->first ? build->first : server;
		if (build->first->port_count == server->port_count &&
		    has_all_of(build->first, server))
			return build;
	}
	return NULL;
}

/* As gpu007 and gpu112 are, but not gpu007 and login1. */
static bool are_named_alike(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "0123456789");
		b += strspn(b, "0123456789");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return !*a && !*b;
	}
}

/*
 * The build that this server falls short of, or NULL. A login node with one adapter is no GPU
 * server that has lost seven, so the server must have most of the adapters, or a name like the
 * others'.
 */
static const struct build *fuller_build(const struct build *builds, const struct build *own,
					const struct server *server)
{
	const struct build *best = NULL;

	for (const struct build *build = builds; build < builds + MOST_BUILDS && build->first;
	     build++) {
		const struct server *full = build->first;
		bool is_named_alike = are_named_alike(server->name.text, full->name.text);

		if (full->port_count > server->port_count && build->servers > 1 &&
		    (build->servers > own->servers ||
		     (is_named_alike && build->servers == own->servers)) &&
		    (is_named_alike || 2 * server->port_count > full->port_count) &&
		    (!best || build->servers > best->servers) && has_all_of(full, server))
			best = build;
	}
	return best;
}

/* The leaf to which the servers beside this one have that rail cabled, or NULL. Counts them too. */
static const struct node *leaf_of_neighbours(const struct servers *servers, const struct node *leaf,
					     const struct port *rail, unsigned int *count)
{
	FOR_EACH_CABLE_PORT(port, leaf) {
		const struct server *other = rail_port(port, servers)
						     ? servers->of_node[far_end(port)->node->index]
						     : NULL;

		*count += other != NULL;
		if (other && adapter_like(other, rail))
			return far_end(adapter_like(other, rail))->node;
	}
	return NULL;
}

/* What is to `own` as `b` is to `a`, letter by letter; empty unless the three are that regular. */
static struct label name_by_analogy(const struct node *a, const struct node *b,
				    const struct node *own)
{
	struct label from = short_name(a), to = short_name(b), guess = short_name(own);

	if (strlen(from.text) != strlen(to.text) || strlen(from.text) != strlen(guess.text) ||
	    !strcmp(from.text, to.text))
		return (struct label){ "" };
	for (size_t i = 0; from.text[i]; i++) {
		if (from.text[i] != to.text[i] && from.text[i] != guess.text[i])
			return (struct label){ "" };
		guess.text[i] = (char)(from.text[i] != to.text[i] ? to.text[i] : guess.text[i]);
	}
	return guess;
}

/* An adapter that a server lacks. */
struct gap {
	const struct server *server;
	const struct build *build; /* that it falls short of */
	const struct port *rail; /* that adapter in another server */
	const struct node *leaf; /* where its neighbours have theirs, or NULL */
	unsigned int neighbours;
};

/* A port that is disabled while it has no cable is the operator's word that it stays empty. */
static unsigned int ports_left_empty(const struct node *leaf)
{
	unsigned int ports = 0;

	FOR_EACH_CABLE_PORT(port, leaf)
		ports += port->disabled && !far_end(port);
	return ports;
}

static void report_missing(struct findings *findings, const struct gap *gap, bool is_meant)
{
	const struct server *server = gap->server;
	const struct build *build = gap->build;
	const struct port *rail = gap->rail;
	const struct node *beside = far_end(server->ports[0])->node;
	struct label guess =
		name_by_analogy(far_end(adapter_like(build->first, server->ports[0]))->node,
				far_end(rail)->node, beside);
	char where[3 * sizeof(struct label)] = "";

	if (gap->leaf)
		snprintf(where, sizeof(where), ", which its neighbours have on %s",
			 node_label(gap->leaf).text);
	else if (gap->neighbours > 1)
		snprintf(where, sizeof(where),
			 ", like every server on %s, so a whole leaf seems to be missing%s%s",
			 node_label(beside).text, *guess.text ? ": probably " : "", guess.text);
	finding_add(findings, is_meant ? FINDING_ODD_RAILS : FINDING_MISSING_RAIL, server->ports[0],
		    0, "%s has %zu of the %zu adapters that %zu servers have; it lacks %s%s",
		    server->name.text, server->port_count, build->first->port_count, build->servers,
		    adapter_label(rail).text, where);
}

/* Nothing tells whose an empty port is, so a leaf needs one for each adapter that it lacks. */
static void report_gaps(struct findings *findings, const struct fabric *fabric,
			const struct servers *servers, struct gap *gaps, size_t count)
{
	unsigned int *lacked = allocate(fabric->node_count, sizeof(*lacked));

	for (struct gap *gap = gaps; gap < gaps + count; gap++) {
		gap->leaf = leaf_of_neighbours(servers, far_end(gap->server->ports[0])->node,
					       gap->rail, &gap->neighbours);
		if (gap->leaf)
			lacked[gap->leaf->index]++;
	}
	for (const struct gap *gap = gaps; gap < gaps + count; gap++)
		report_missing(findings, gap,
			       gap->leaf &&
				       ports_left_empty(gap->leaf) >= lacked[gap->leaf->index]);
	free(lacked);
}

static void check_missing_rails(struct findings *findings, const struct fabric *fabric,
				const struct servers *servers)
{
	struct build builds[MOST_BUILDS] = { 0 };
	struct gap *gaps = NULL;
	size_t count = 0;

	for (size_t i = 0; i < servers->count; i++) {
		struct build *build = build_of(builds, &servers->list[i]);

		if (build)
			build->servers++;
	}
	for (const struct server *server = servers->list; server < servers->list + servers->count;
	     server++) {
		const struct build *own = build_of(builds, server);
		const struct build *full = own ? fuller_build(builds, own, server) : NULL;

		for (size_t i = 0; full && i < full->first->port_count; i++)
			if (!adapter_like(server, full->first->ports[i]))
				*APPEND(gaps, count) =
					(struct gap){ server, full, .rail = full->first->ports[i] };
	}
	if (count)
		report_gaps(findings, fabric, servers, gaps, count);
	free(gaps);
}

void check_rails(struct findings *findings, const struct fabric *fabric)
{
	const struct port **rails = allocate(fabric->node_count, sizeof(*rails));
	struct servers servers;

	servers_find(&servers, fabric, NULL);
	FOR_EACH_NODE(node, fabric)
		rails[node->index] = is_switch(node) ? rail_of(node, &servers) : NULL;
	for (size_t i = 0; i < servers.count; i++)
		check_wrong_rails(findings, &servers.list[i], rails);
	check_missing_rails(findings, fabric, &servers);
	servers_free(&servers);
	free(rails);
}
