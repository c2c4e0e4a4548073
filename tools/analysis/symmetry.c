/* Finds what differs from its like: slow links and missing uplinks. */
#include <stdio.h>

#include "sm/base/memory.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/tiers.h"

enum { FULL_WIDTH = 4, LIST_WIDTH = 160 };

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

/* If at least half of this switch's like links are faster than this one, their commonest rate. */
static struct link_rate usual_rate(const struct port *port)
{
	struct link_rate own = cable_rate(port), usual = own, rates[MAX_PORTS];
	unsigned int like = 0, faster = 0, most_votes = 0;

	FOR_EACH_CABLE_PORT(other, port->node) {
		if (!is_like(other, port))
			continue;
		like++;
		if (link_rate_is_below(own, cable_rate(other)))
			rates[faster++] = cable_rate(other);
	}
	for (unsigned int i = 0; 2 * faster >= like && i < faster; i++) {
		unsigned int votes = 0;

		for (unsigned int j = 0; j < faster; j++)
			votes += rates[j].lanes == rates[i].lanes &&
				 rates[j].speed == rates[i].speed;
		if (votes > most_votes ||
		    (votes == most_votes && link_rate_is_below(rates[i], usual)))
			usual = rates[i];
		most_votes = votes > most_votes ? votes : most_votes;
	}
	return usual;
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
	/* Of all captures, only iblinkinfo's "Could be" says what a link's ends support. */
	if (captured && !field(port->info, IB_PORT_LINK_WIDTH_SUPPORTED_F))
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

static unsigned int cables_between(const struct node *a, const struct node *b)
{
	unsigned int cables = 0;

	FOR_EACH_CABLE_PORT(port, a)
		cables += neighbour_switch(port) == b;
	return cables;
}

/* The switches above to which a peer has more cables, as a host list. */
static json_t *short_of_cables(const struct node *sw, const struct node *peer,
			       const uint32_t *tiers)
{
	json_t *names = NULL;

	FOR_EACH_CABLE_PORT(port, peer) {
		const struct node *above = neighbour_switch(port);

		if (above && tiers[above->index] > tiers[sw->index] &&
		    cables_between(sw, above) < cables_between(peer, above))
			hostlist_add(&names, (name_is_ambiguous(above) ? node_label(above)
								       : short_name(above))
						     .text);
	}
	json_t *list = hostlist_compress(names, LIST_WIDTH);

	json_decref(names);
	return list;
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

	const struct node *likest = NULL;

	for (size_t i = 0; i < kinship->kin_count; i++) {
		const struct node *kin = kinship->kin[i];

		if (tiers[kin->index] == tiers[sw->index] && cablings[kin->index].up == usual &&
		    (!likest || kinship->shared[kin->index] > kinship->shared[likest->index]))
			likest = kin;
	}
	json_t *above = short_of_cables(sw, likest ? likest : sw, tiers);

	finding_add(findings, meant ? FINDING_ODD_UPLINKS : FINDING_UPLINKS, sw->ports,
		    usual - own.up,
		    "%s has %u uplink%s, while its peers have %u; it has fewer to %s",
		    node_label(sw).text, own.up, plural(own.up), usual, json_string_value(above));
	json_decref(above);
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
	kinship_free(&kinship);
	free(tiers);
	free(cablings);
}
