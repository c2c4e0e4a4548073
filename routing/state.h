/* What the router remembers, and the steps of an update. Private to routing/. */
#pragma once

#include "routing/alloc.h"
#include "routing/router.h"

/*
 * A switch keeps its slot while it is away. Slot 0 is no switch: it is where a port without a
 * usable cable leads. A link is numbered slot * stride + port. Times count updates, from 1.
 */
enum { NOWHERE = 0, HOME_DEPTH = 4 };

#define NEVER UINT32_MAX
#define FAR UINT32_MAX

/* A hop to a lower rank is up, to a higher rank down. No route goes up after going down. */
enum way { WAY_NONE, WAY_SHUNNED, WAY_UP, WAY_DOWN };

/* One end of a cable, remembered until another cable takes one of its ports. */
struct cable {
	uint64_t strain; /* planned routes per unit of speed */
	uint32_t peer;
	uint32_t seen, avoided, trusted; /* when it last was; trusted is present and not avoided */
	uint32_t gap; /* if it is trusted again in this update, when it last was; else NEVER */
	uint16_t gbps, planned_gbps;
	uint8_t peer_port;
	uint8_t way : 2;
	bool turned : 1; /* its way changed in this update */
};

struct slot {
	uint64_t guid;
	uint32_t seen;
	uint32_t gap; /* the earliest of its cables' */
	uint32_t hosts, tier;
	uint32_t priority; /* its place in the order while nothing is missing, from 0 */
	uint32_t part; /* the same for switches that can reach each other */
	bool unplanned; /* it joined after the plan */
	bool turned; /* one of its cables did */
	uint8_t planned_parent[ROUTE_TREES], parent[ROUTE_TREES];
	uint64_t changed[ROUTE_BLOCK_WORDS];
};

/* One LID's entry in every switch's table, by slot. */
struct column {
	uint8_t *base; /* as planned; NULL for an unused LID */
	uint8_t *live; /* in force: `base` itself, unless a failure forces a copy */
	uint32_t sw; /* where the LID is or last was; NOWHERE if that is not known */
	uint32_t seen, born;
	uint8_t port, offset; /* offset: from the first LID of its end */
	uint8_t home[HOME_DEPTH]; /* the ports that climb its private path from `sw`, then 0 */
	bool is_host;
	bool fresh, suspect; /* to be routed anew, or looked over, in this update */
};

struct router {
	enum route_engine engine;
	uint32_t now;

	uint32_t count, capacity, stride; /* slots in use and allocated; links in each */
	struct slot *slots;
	struct span {
		uint32_t first, end;
	} * spans; /* by slot: the links among which its cables are */
	uint32_t *rank; /* by slot: from 1, or 0 while it is away */
	uint32_t *order, present; /* slots by rank */
	uint32_t *slot_of; /* by index in the last graph */
	struct cable *cables; /* by link */
	uint32_t *far; /* by link: its peer if routes may use it */

	struct column *columns; /* by LID */
	uint32_t lid_end;

	uint32_t hosts, planned_hosts, planned_switches, most_present;
	bool split; /* some switches cannot reach each other */
	bool foreign; /* the tables were adopted, and fit no order */
	bool planning; /* every block counts as changed, and every column is checked */
	bool improvable, unsound;

	struct loan *loans; /* scratch memory, freed when the update ends */
	struct news { /* of this update */
		uint32_t gap; /* the earliest of any cable */
		bool upheaval; /* any column may be affected */
		bool turned, gained; /* some cable changed its way; some became usable */
		bool fresh; /* some column is */
		bool retrained; /* a cable's speed has changed since its routes were chosen */
		bool whole; /* every known cable is trusted */
	} news;
};

void *route_borrow(struct router *router, size_t count, size_t size);

#define BORROW(router, array, count) ((array) = route_borrow(router, count, sizeof(*(array))))

typedef struct column *column_cursor;

#define FOR_EACH_SLOT(router, x) for (uint32_t x = 1; (x) < (router)->count; (x)++)
#define FOR_EACH_LINK(router, x, link) \
	for (uint32_t link = (router)->spans[x].first, end_ = (router)->spans[x].end; \
	     (link) < end_; (link)++)
#define FOR_EACH_COLUMN(router, column) \
	for (column_cursor column = (router)->columns; \
	     (column) != (router)->columns + (router)->lid_end; (column)++) \
		if ((column)->base)

/* A port beyond the stride maps to a link of NOWHERE, which never has a cable. */
static inline uint32_t link_at(const struct router *router, uint32_t x, uint8_t port)
{
	return port < router->stride ? x * router->stride + port : 0;
}

static inline uint8_t port_of(const struct router *router, uint32_t x, uint32_t link)
{
	return link - x * router->stride;
}

static inline uint32_t link_back(const struct router *router, uint32_t link)
{
	return link_at(router, router->cables[link].peer, router->cables[link].peer_port);
}

static inline bool is_present(const struct router *router, uint32_t x)
{
	return router->slots[x].seen == router->now;
}

static inline bool is_riser(const struct router *router, uint32_t x, uint32_t link)
{
	return router->slots[router->far[link]].tier > router->slots[x].tier;
}

/* The strain that one route puts on a link, or on a bundle of links, of this speed. */
static inline uint32_t route_strain(uint32_t gbps)
{
	return (UINT32_C(1) << 24) / gbps;
}

/* A slot with the key by which to sort it. */
struct keyed {
	uint64_t key;
	uint32_t index;
};

void route_sort(struct keyed *items, uint32_t count);

/* router.c */
void route_react(struct router *router);

/* cabling.c: the graph's switches and cables, matched with those remembered. */
bool route_knows_any(const struct router *router, const struct route_graph *graph);
void route_observe_cabling(struct router *router, const struct route_graph *graph, bool heed_avoid);

void route_use_trusted(struct router *router);

/* columns.c: the tables. */
void route_observe_ends(struct router *router, const struct route_graph *graph);
struct column *route_column(struct router *router, uint32_t lid);
void route_widen_columns(struct router *router, uint32_t capacity);
void route_forget_port(struct router *router, uint32_t x, uint8_t port);
void route_forget_switch(struct router *router, uint32_t x);
bool route_set_live(struct router *router, struct column *column, const uint8_t *entries);
void route_keep_live(struct column *column);
void route_free_column(struct column *column);

/* order.c: tiers and priorities, chosen once; ranks.c: the order on the cables that work. */
uint32_t route_spread(const struct router *router, uint32_t *queue, uint32_t count, uint32_t *hops);
void route_plan_order(struct router *router);
void route_amend_order(struct router *router);
void route_rank(struct router *router);

/* survey.c: what is wrong with a column. */
struct survey {
	struct router *router;
	uint32_t *faults, fault_count;
	uint32_t *steps; /* far << 1 | climbs; by port, then slot, as columns use few ports */

	/* By slot: */
	uint32_t *onward; /* the next switch */
	uint8_t *climbs; /* its hop is up, so that no down hop may lead to it */
	uint32_t *shortest, measured; /* for minhop: hops to the switch `measured` */
};

void route_survey_init(struct survey *survey, struct router *router);
void route_survey(struct survey *survey, const uint8_t *entries, uint32_t target);
void route_publish(struct survey *survey, struct column *column, const uint8_t *entries);

/* homes.c, plan.c, mend.c, trees.c and adopt.c. */
struct column **route_sorted_columns(struct router *router, uint32_t *count);
void route_assign_homes(struct router *router);
void route_fresh_columns(struct router *router);
void route_mend_columns(struct router *router);
void route_plan_trees(struct router *router);
void route_mend_trees(struct router *router);
void route_adopt(struct router *router, const struct route_graph *graph,
		 struct route_result *result);
bool route_imitate(struct router *router);
void route_find_own_loop(struct router *router, const struct route_graph *graph,
			 struct route_cycle *cycle);
