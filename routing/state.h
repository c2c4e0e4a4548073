/*
 * What the router remembers between updates, and the steps of an update. Private to routing/.
 * docs/routing.md explains the words.
 *
 * A switch has a slot, which it keeps while it is away; `x` and `y` are slots. A link is one
 * direction of a cable, and is numbered slot * stride + port.
 */
#pragma once

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "routing/router.h"
#include "sm/base/memory.h"

enum {
	NO_SWITCH = 0, /* the slot of no switch: where a port without a usable cable leads */
	NO_CABLE = 0, /* a link of NOWHERE */
	DOWN_PATH_DEPTH = 4, /* the most tiers that a home climbs */
};

#define UNREACHED UINT32_MAX /* the distance of a switch that has not been reached */

/* Times count updates, from 1. */
#define UPDATE_ZERO 0
#define NEVER UINT32_MAX

/* A hop to a lower rank is up, to a higher rank down. No route goes up after going down. */
enum direction { DIRECTION_ABSENT, DIRECTION_AVOIDED, DIRECTION_UP, DIRECTION_DOWN };

/* A cable, seen from one of its ports. It is remembered until another cable takes either port. */
struct cable {
	uint64_t load; /* planned routes per unit of speed */
	uint32_t peer;
	uint32_t seen_at, avoided_at, trusted_at; /* trusted is seen and not avoided */

	/* NEVER, unless it has just become trusted: then when it last was, or THE_START if new. */
	uint32_t last_usable_at;
	uint16_t gbps, baseline_gbps;
	uint8_t peer_port;
	uint8_t direction; /* an enum way */
	bool direction_changed; /* its way changed in this update */
};

struct known_switch {
	uint64_t guid;
	uint32_t seen_at;
	uint32_t last_usable_at; /* the earliest of its cables' */
	uint32_t hosts;
	uint32_t tier; /* 0 for a leaf */
	uint32_t baseline_rank; /* in the planned order, from 0 */
	uint32_t component; /* the same for switches that can reach each other */
	bool joined_later; /* it joined after the plan */
	uint8_t baseline_parent[ROUTE_TREES], parent[ROUTE_TREES]; /* ports, by multicast tree */
	uint64_t changed_blocks[ROUTE_BLOCK_WORDS];
};

/* One LID's entry in every switch's table. */
struct lid_route {
	uint8_t *baseline; /* by slot; NULL for an unused LID */
	uint8_t *current; /* in force: `planned` itself, unless a repair has bent the column */
	uint32_t sw; /* the slot where the LID is or last was; NOWHERE if that is not known */
	uint32_t seen_at, routed_at;
	uint8_t port; /* on `sw` */
	uint8_t offset; /* from the first LID of its end */
	uint8_t down_path[DOWN_PATH_DEPTH]; /* the risers that climb its home from `sw`, as ports;
					       then 0 */
	bool is_host;
	bool from_scratch; /* to be routed from scratch in this update */
	bool needs_validation; /* to be surveyed in this update, even if no cable has changed */
};

struct span {
	uint32_t first, end;
};

/* What this update has found. */
struct topology_delta {
	uint32_t last_usable_at; /* the earliest of any cable; THE_START also if a switch is new */
	bool validate_all; /* any column may be affected */
	bool direction_changed; /* some cable changed its way */
	bool gained; /* some cable became usable */
	bool speed_changed; /* some cable's speed is not the one its routes were chosen for */
	bool nothing_missing; /* every known cable is trusted */
};

struct router {
	enum route_engine engine;
	uint32_t now;
	struct topology_delta delta;
	struct scratch *scratch;

	/* By slot. What the inner loops read has an array of its own. */
	struct known_switch *switches;
	struct span *links; /* the range in which its cables are */
	uint32_t *rank; /* from 1, or 0 while it is away */
	uint32_t index_count, index_capacity;

	uint32_t *by_rank; /* the slots that are present */
	uint32_t present, most_present;
	uint32_t *index_of; /* by index in the last graph */

	/* By link: */
	struct cable *cables;
	uint32_t *far; /* its peer if routes may use it, else NOWHERE */
	uint32_t stride;

	struct lid_route *routes; /* by LID */
	uint32_t lid_end;

	uint32_t hosts, baseline_hosts, baseline_switches;
	bool split; /* some switches cannot reach each other */
	bool foreign; /* the tables were adopted, and obey no order */
	bool replanning; /* every block counts as changed, and every column is surveyed */
	bool improvable, unsound; /* as in struct route_result */
};

#define FOR_EACH_SLOT(router, x) for (uint32_t x = 1; (x) < (router)->index_count; (x)++)
#define FOR_EACH_LINK(router, x, link) \
	for (uint32_t link = (router)->links[x].first, end_ = (router)->links[x].end; \
	     (link) < end_; (link)++)
#define FOR_EACH_COLUMN(router, each) \
	for (struct lid_route *each = (router)->routes; \
	     (each) != (router)->routes + (router)->lid_end; (each)++) \
		if ((each)->baseline)

static inline uint32_t link_at(const struct router *router, uint32_t x, uint8_t port)
{
	return port < router->stride ? x * router->stride + port : NO_CABLE;
}

static inline struct cable *cable_at(const struct router *router, uint32_t x, uint8_t port)
{
	return &router->cables[link_at(router, x, port)];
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
	return router->switches[x].seen_at == router->now;
}

static inline bool is_uplink(const struct router *router, uint32_t x, uint32_t link)
{
	return router->switches[router->far[link]].tier > router->switches[x].tier;
}

static inline bool is_rerouted(const struct lid_route *route)
{
	return route->current != route->baseline;
}

/* Whether a cable that has just come into use was away when the column was routed. */
static inline bool was_routed_without(const struct lid_route *route, uint32_t last_usable_at)
{
	return route->routed_at > last_usable_at;
}

/* The load that one route puts on a link, or on a bundle of links, of this speed. */
static inline uint32_t unit_load(uint32_t gbps)
{
	return (UINT32_C(1) << 24) / gbps;
}

/* state.c */

/* A zeroed array that lasts until the update ends. */
#define SCRATCH(router, array, count) ((array) = route_scratch(router, count, sizeof(*(array))))
void *route_scratch(struct router *router, size_t count, size_t size);
void route_free_scratch(struct router *router);

/* An index with the key by which to sort it. Equal keys go by index. */
struct keyed {
	uint64_t key;
	uint32_t index;
};

void route_sort(struct keyed *items, uint32_t count);

/* Makes every slot FAR. */
void route_clear_distances(const struct router *router, uint32_t *hops);

/*
 * Finds the hops from the first `count` switches in `queue` to those that are still FAR, and adds
 * those to the queue. Returns its new length.
 */
uint32_t route_distances(const struct router *router, uint32_t *queue, uint32_t count,
			 uint32_t *hops);

/* cabling.c */
bool route_knows_fabric(const struct router *router, const struct route_graph *graph);
void route_observe_cabling(struct router *router, const struct route_graph *graph, bool heed_avoid);
void route_use_trusted_cables(struct router *router);

/* columns.c */
void route_observe_end_ports(struct router *router, const struct route_graph *graph);
struct lid_route *route_for_lid(struct router *router, uint32_t lid);
struct lid_route **route_sorted_lid_routes(struct router *router, uint32_t *count);
void route_read_current(const struct router *router, const struct lid_route *route,
			const struct route_graph *graph, uint8_t *entries);
bool route_set_current(struct router *router, struct lid_route *route, const uint8_t *entries);
void route_make_current_the_baseline(struct lid_route *route);
void route_forget_port(struct router *router, uint32_t x, uint8_t port);
void route_forget_switch(struct router *router, uint32_t x);
void route_widen_lid_routes(struct router *router, uint32_t capacity);
void route_free_lid_routes(struct router *router);

/* A plan, step by step. Each is in the file of its name. */
uint32_t *route_find_tiers(struct router *router);
void route_build_order(struct router *router);
void route_assign_ranks(struct router *router);
void route_assign_down_paths(struct router *router);
void route_choose_ports(struct router *router);
void route_build_trees(struct router *router);

/* A repair: route_follow_news in router.c takes the steps. */
void route_apply_delta(struct router *router);
void route_amend_order(struct router *router);
void route_repair_lid_routes(struct router *router);
void route_repair_trees(struct router *router);

/* adopt.c and foreign.c */
void route_adopt(struct router *router, const struct route_graph *graph,
		 struct route_result *result);
bool route_extend_foreign(struct router *router);
