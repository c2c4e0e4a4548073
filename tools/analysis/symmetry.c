/* Finds what differs from its like: slow links, missing uplinks and adapters on the wrong rail. */
#include <stdio.h>

#include "sm/base/memory.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/servers.h"
#include "tools/analysis/tiers.h"

enum { FULL_WIDTH = 4, LEAST_RAIL_VOTES = 3 };

/* A capture does not say what ports can do, but the same model of device can do the same. */
static bool same_kind(const struct node *a, const struct node *b)
{
	return a->type == b->type && is_host(a) == is_host(b) &&
	       field(a->info, IB_NODE_DEVID_F) == field(b->info, IB_NODE_DEVID_F);
}

/* Such a link joins the chips of one switch, or a chip and a node built into it. */
static bool is_within_system(const struct port *port)
{
	uint64_t system = field64(port->node->info, IB_NODE_SYSTEM_GUID_F);

	return system && system == field64(port->peer->node->info, IB_NODE_SYSTEM_GUID_F);
}

/* The ends of such a link say that it lies inside a switch, where it has a rate of its own. */
static bool is_inner(const struct port *port)
{
	return link_has_mark(port, MARK_MANAGEMENT | MARK_SPECIAL);
}

/* Whether the link at `a` is a yardstick for that at `b`. */
static bool is_like(const struct port *a, const struct port *b)
{
	return has_link(a) && same_kind(a->peer->node, b->peer->node) && !is_inner(a) &&
	       (is_within_system(a) || !is_within_system(b));
}

/* The rate that at least half of this switch's like links have, if it is faster than this one's. */
static struct link_rate usual_rate(const struct port *port)
{
	struct link_rate own = cable_rate(port), usual = own;
	unsigned int like = 0, faster = 0;

	FOR_EACH_CABLE_PORT(other, port->node) {
		if (!is_like(other, port))
			continue;
		struct link_rate rate = cable_rate(other);

		like++;
		if (link_rate_is_below(own, rate) && (!faster++ || link_rate_is_below(rate, usual)))
			usual = rate;
	}
	return 2 * faster >= like ? usual : own;
}

/* The best that both ends support and, with `enabled`, have been told that they may use. */
static struct link_rate possible_rate(const struct port *port, bool enabled)
{
	static const enum MAD_FIELDS pairs[][2] = {
		{ IB_PORT_LINK_WIDTH_SUPPORTED_F, IB_PORT_LINK_WIDTH_ENABLED_F },
		{ IB_PORT_LINK_SPEED_SUPPORTED_F, IB_PORT_LINK_SPEED_ENABLED_F },
		{ IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F },
	};
	uint8_t infos[2][SMP_DATA];

	for (int end = 0; end < 2; end++) {
		uint8_t *info = memcpy(infos[end], (end ? port->peer : port)->info, SMP_DATA);

		for (size_t i = 0; enabled && i < COUNT(pairs); i++)
			set_field(info, pairs[i][0],
				  field(info, pairs[i][0]) & field(info, pairs[i][1]));
	}
	struct link_rate rate = link_rate_possible(infos[0], port_capabilities(port), infos[1],
						   port_capabilities(port->peer));

	if (rate.speed == QDR &&
	    (port->vendor.marks & port->peer->vendor.marks & MARK_FDR10_ENABLED))
		rate.speed = FDR10;
	return rate;
}

static void report_rate(struct findings *findings, enum finding_kind kind, const struct port *port,
			const char *who, struct link_rate better)
{
	struct link_rate rate = cable_rate(port);

	finding_add(findings, kind, port, 100ULL * link_rate_mbps(better) / link_rate_mbps(rate),
		    "%s to %s runs at %s, while %s %s", port_label(port).text,
		    port_label(port->peer).text, rate_label(rate).text, who,
		    rate_label(better).text);
}

static struct link_rate faster_of(struct link_rate a, struct link_rate b)
{
	return link_rate_is_below(a, b) ? b : a;
}

/*
 * A link should run at the best rate that its ends enable. Enabling less than they support is no
 * fault, unless that leaves it at one lane, or slower than the links like it.
 */
static void check_live_rate(struct findings *findings, const struct port *port)
{
	struct link_rate rate = cable_rate(port), supported = possible_rate(port, false);
	struct link_rate best = faster_of(usual_rate(port), usual_rate(port->peer));

	if (rate.lanes == 1)
		best = faster_of(best, (struct link_rate){ FULL_WIDTH, rate.speed });
	best = faster_of(link_rate_is_below(supported, best) ? supported : best,
			 possible_rate(port, true));
	if (link_rate_is_below(rate, best))
		report_rate(findings, FINDING_SLOW_LINK, port, "both ends can do", best);
}

/*
 * A slow host may just have an older adapter; a switch that has faster links can do better. One
 * lane is by design inside a system, and at XDR, where planes share a cable's lanes.
 */
static void check_captured_rate(struct findings *findings, const struct port *port)
{
	struct link_rate rate = cable_rate(port), usual = usual_rate(port);

	if (is_switch_link(port) && link_rate_is_below(usual_rate(port->peer), usual))
		usual = usual_rate(port->peer);
	if (link_rate_is_below(rate, usual))
		report_rate(findings,
			    is_switch_link(port) || rate.lanes == 1 ? FINDING_SLOW_LINK
								    : FINDING_ODD_RATE,
			    port, "links like it run at", usual);
	else if (rate.lanes == 1 && rate.speed != XDR && !is_within_system(port))
		report_rate(findings, FINDING_SLOW_LINK, port, "full width would be",
			    (struct link_rate){ FULL_WIDTH, rate.speed });
}

/* A rate that is not known is not judged, nor is a link that is known to lie inside a switch. */
static void check_rate(struct findings *findings, const struct port *port, bool captured)
{
	if (!cable_mbps(port) || is_inner(port) ||
	    (!is_switch(port->peer->node) && !is_host(port->peer->node)))
		return;
	if (captured)
		check_captured_rate(findings, port);
	else
		check_live_rate(findings, port);
}

struct cabling {
	unsigned int up, down;
	unsigned int forgotten; /* lost, and accepted by the operator */
};

static struct cabling cabling_of(const struct node *sw, const uint32_t *tiers)
{
	struct cabling cabling = { 0 };

	FOR_EACH_CABLE_PORT(port, sw) {
		cabling.forgotten += !far_end(port) && port->link_losses;
		if (!far_end(port))
			continue;
		cabling.up += tiers[far_end(port)->node->index] > tiers[sw->index];
		cabling.down += tiers[far_end(port)->node->index] < tiers[sw->index];
	}
	return cabling;
}

/* Its peers are the switches of its tier that lead up to the same ones. */
static void check_uplinks(struct findings *findings, const struct node *sw, const uint32_t *tiers,
			  const struct cabling *cablings, struct kinship *kinship)
{
	unsigned int votes[MAX_PORTS + 1] = { 0 }, peers = 0, downlinks = 0, usual = 0;
	struct cabling own = cablings[sw->index];

	kinship_find(kinship, sw, tiers, tiers[sw->index] + 1);
	for (size_t i = 0; i < kinship->kin_count; i++) {
		uint32_t kin = kinship->kin[i]->index;

		if (tiers[kin] != tiers[sw->index])
			continue;
		peers++;
		downlinks += cablings[kin].down;
		if (++votes[cablings[kin].up] > votes[usual])
			usual = cablings[kin].up;
	}
	if (own.up >= usual || 2 * votes[usual] <= peers)
		return;
	bool built_smaller = 2 * own.up < usual && 2 * own.down * peers < downlinks;
	bool meant = built_smaller || own.up + own.forgotten >= usual;

	finding_add(findings, meant ? FINDING_ODD_UPLINKS : FINDING_UPLINKS, sw->ports,
		    usual - own.up, "%s has %u uplink%s, while its peers have %u", sw->name, own.up,
		    plural(own.up), usual);
}

static bool same_adapter(const struct port *a, const struct port *b)
{
	return a->number == b->number && !strcmp(adapter_name(a->node), adapter_name(b->node));
}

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

/* Only a server that has the rail's adapter can be wrong: others just name theirs differently. */
static bool is_on_wrong_rail(const struct server *server, const struct port *port,
			     const struct port *rail)
{
	for (size_t i = 0; rail && !same_adapter(port, rail) && i < server->port_count; i++)
		if (same_adapter(server->ports[i], rail))
			return true;
	return false;
}

/* "mlx5_0" or "HCA-1[2]": the port's label without its server. */
static struct label adapter_label(const struct port *port)
{
	size_t server = adapter_name(port->node) - port->node->name;
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s", port_label(port).text + server);
	return label;
}

static void check_rails(struct findings *findings, const struct fabric *fabric)
{
	const struct port **rails = allocate(fabric->node_count, sizeof(*rails));
	struct servers servers;

	servers_find(&servers, fabric, NULL);
	FOR_EACH_NODE(node, fabric)
		rails[node->index] = is_switch(node) ? rail_of(node, &servers) : NULL;
	for (const struct server *server = servers.list; server < servers.list + servers.count;
	     server++) {
		for (size_t i = 0; i < server->port_count; i++) {
			const struct port *port = server->ports[i];
			const struct port *rail = rails[far_end(port)->node->index];

			if (has_link(port) && is_on_wrong_rail(server, port, rail))
				finding_add(findings, FINDING_WRONG_RAIL, port->peer, 0,
					    "%s is cabled to %s, on the rail of %s",
					    port_label(port).text, port_label(port->peer).text,
					    adapter_label(rail).text);
		}
	}
	servers_free(&servers);
	free(rails);
}

void check_symmetry(struct findings *findings, const struct subnet *subnet)
{
	const struct fabric *fabric = &subnet->fabric;
	struct cabling *cablings = allocate(fabric->node_count, sizeof(*cablings));
	uint32_t *tiers = tiers_find(fabric);
	struct kinship kinship;

	FOR_EACH_NODE(node, fabric) {
		cablings[node->index] = cabling_of(node, tiers);
		FOR_EACH_CABLE_PORT(port, node)
			if (has_link(port) && is_first_end(port))
				check_rate(findings, port, subnet->is_capture);
	}
	kinship_init(&kinship, fabric);
	FOR_EACH_NODE(node, fabric)
		if (is_switch(node) && node->present)
			check_uplinks(findings, node, tiers, cablings, &kinship);
	check_rails(findings, fabric);
	kinship_free(&kinship);
	free(tiers);
	free(cablings);
}
