/*
 * What the router remembers between updates, and the steps of an update. Private to routing/.
 * docs/routing.md defines the terms, and says what a change must preserve.
 *
 * The router gives each switch an index, which the switch keeps while it is absent; `x` and `y` are
 * such indices. They differ from positions in the caller's graph, which may change with every
 * update. A link is one direction of a cable, and has the number index * stride + port.
 */
#pragma once

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "routing/router.h"
#include "sm/base/memory.h"

enum {
	/*
	 * Index 0 is no switch. A port without a usable cable leads there, which spares the inner
	 * loops a test.
	 */
	NO_SWITCH = 0,
	NO_CABLE = 0, /* a link of NO_SWITCH, which so leads to no switch */
	DOWN_PATH_DEPTH = 4, /* the most links of a dedicated down path */
};

/*
 * The router has no clock: a member that ends in `_at` holds the number of an update. Updates count
 * from 1, so UPDATE_ZERO lies before all of them, and NEVER after all of them.
 */
#define UPDATE_ZERO 0
#define NEVER UINT32_MAX

/* A hop to a lower rank is up, to a higher rank down. No route goes up after going down. */
enum direction { DIRECTION_ABSENT, DIRECTION_AVOIDED, DIRECTION_UP, DIRECTION_DOWN };

static_assert(NO_SWITCH == 0 && NO_CABLE == 0 && DIRECTION_ABSENT == 0 && UPDATE_ZERO == 0,
	      "zeroed memory must describe a port that has never had a cable");

/* A cable, seen from one of its ports. It is remembered until another cable takes either port. */
struct cable {
	uint64_t load; /* the host pairs that the baseline sends over it, times unit_load() */
	uint32_t peer;

	/*
	 * The last updates in which the cable was in the graph, was marked `avoid`, and was
	 * trusted, which means in the graph and not avoided.
	 */
	uint32_t seen_at, avoided_at, trusted_at;

	/*
	 * Set only in the update in which the cable becomes trusted again: the number of the last
	 * update in which it was trusted, or UPDATE_ZERO for a new cable. Otherwise NEVER. LID
	 * routes that were computed after that update could not use the cable, and are rebalanced.
	 */
	uint32_t last_usable_at;
	uint16_t gbps, baseline_gbps;
	uint8_t peer_port;
	uint8_t direction; /* an enum direction */
	bool direction_changed; /* in this update, so its routes must be validated */
};

/* A switch that is in the fabric, or that was and may return. */
struct known_switch {
	uint64_t guid;
	uint32_t seen_at;
	uint32_t last_usable_at; /* the earliest `last_usable_at` of its cables */
	uint32_t hosts;
	uint32_t tier; /* 0 for a leaf */
	uint32_t baseline_rank; /* from 0; absent switches have one too */
	uint32_t component; /* the same for switches that can reach each other */
	bool joined_later; /* it was not there when the baseline was computed */

	/* For each multicast tree, the port towards its root: in the baseline, and now. */
	uint8_t baseline_parent[ROUTE_TREES], parent[ROUTE_TREES];
	uint64_t changed_blocks[ROUTE_BLOCK_WORDS];
};

/*
 * A LID route: one destination LID's entry in the linear forwarding table (LFT) of every switch.
 * The baseline is kept beside the current entries, so that a repair can be undone exactly when the
 * failed cable returns. Plans hold the same arrays, so only the functions of lid_routes.c give
 * write access to them.
 */
struct lid_route {
	const uint8_t *baseline; /* by switch index; NULL for an unused LID */
	const uint8_t *current; /* the same array as `baseline`, unless the LID is rerouted */
	const uint8_t
		*steered; /* `current` with the paths of jobs' flows over it; NULL without any */
	uint32_t sw; /* where the LID is or last was; NO_SWITCH if that is not known */
	uint32_t seen_at, routed_at;
	uint8_t port; /* on `sw` */
	uint8_t offset; /* from the base LID of its end port, which is not 0 only with LMC */

	/* Its dedicated down path, as the uplink ports that climb it from `sw`; then zeros. */
	uint8_t down_path[DOWN_PATH_DEPTH];
	bool is_host;
	bool has_flows; /* from earlier updates, so tables that are found hold their paths too */
	bool from_scratch; /* this update computes it anew, with no regard for its old entries */
	bool needs_validation; /* in this update, even if no cable has changed */
};

/* The numbers from `first` up to, but not including, `end`. */
struct span {
	uint32_t first, end;
};

/*
 * How the graph of this update differs from the last. It decides which LID routes are looked at, so
 * a change that is not recorded here leaves wrong entries in force.
 */
struct topology_delta {
	/* the earliest of any cable; UPDATE_ZERO for a new switch */
	uint32_t last_usable_at;
	bool validate_all; /* any LID route may be affected */
	bool direction_changed; /* for some cable */
	bool gained; /* some cable became usable */
	bool speed_changed; /* some cable's speed is not the one its routes were chosen for */
	bool new_speed; /* and some cable's is not what it last was */
	bool nothing_missing; /* every known cable is trusted */
};

struct router {
	enum route_engine engine;
	uint64_t generation; /* of the last plan; it goes on counting through a replan */
	uint32_t now; /* the number of this update, which starts again with each baseline */
	struct topology_delta delta;
	struct scratch *scratch;

	/* By switch index. What the inner loops read has an array of its own, to stay in cache. */
	struct known_switch *switches;
	struct span *links; /* the range of link numbers in which its cables are */
	uint32_t *rank; /* in the current up/down order, from 1; 0 while it is absent */
	uint32_t index_count, index_capacity;

	uint32_t *by_rank; /* the switches that are present */
	uint32_t present, most_present;
	uint32_t *index_of; /* the switch index, by position in the last graph */

	/* By link: */
	struct cable *cables;
	uint32_t *far; /* the cable's peer if routes may use the link, else NO_SWITCH */
	uint32_t stride;

	struct lid_route *routes; /* by LID */
	uint32_t lid_end;

	struct route_review *review; /* from which this update takes some routes, or NULL */

	struct route_job_figures *jobs; /* of this update's graph; scratch */

	uint32_t hosts;
	bool split; /* some switches cannot reach each other */
	bool foreign; /* the tables were adopted, and obey no order */
	bool replanning; /* every block counts as changed, and every LID route is validated */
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

/* Any table entry is safe to pass: a port beyond the stride, such as 255, gives NO_CABLE. */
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

/*
 * An uplink leads to a higher tier. That is not DIRECTION_UP, which is about ranks: the uplinks of
 * the first leaf lead to higher ranks, and so count as down.
 */
static inline bool is_uplink(const struct router *router, uint32_t x, uint32_t link)
{
	return router->switches[router->far[link]].tier > router->switches[x].tier;
}

static inline bool is_rerouted(const struct lid_route *route)
{
	return route->current != route->baseline;
}

static inline const uint8_t *entries_in_force(const struct lid_route *route)
{
	return route->steered ? route->steered : route->current;
}

/* Whether a cable that has just become trusted was missing when the LID route was computed. */
static inline bool was_routed_without(const struct lid_route *route, uint32_t last_usable_at)
{
	return route->routed_at > last_usable_at;
}

/* The load that one host pair puts on a link, or on a bundle of links, of this speed. */
static inline uint32_t unit_load(uint32_t gbps)
{
	assert(gbps);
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

/* Makes every switch ROUTE_UNREACHED. */
void route_clear_distances(const struct router *router, uint32_t *hops);

/* As route_graph_distances, but by switch index and over the links that routes may use. */
void route_distances(const struct router *router, uint32_t *queue, uint32_t count, uint32_t *hops);

/* cabling.c */
bool route_knows_fabric(const struct router *router, const struct route_graph *graph);
void route_observe_cabling(struct router *router, const struct route_graph *graph, bool heed_avoid);
void route_use_trusted_cables(struct router *router);

/* lid_routes.c */
void route_observe_end_ports(struct router *router, const struct route_graph *graph);
struct lid_route *route_for_lid(struct router *router, uint32_t lid);
struct lid_route **route_sorted_lid_routes(struct router *router, uint32_t *count);
void route_read_current(const struct router *router, const struct lid_route *route,
			const struct route_graph *graph, uint8_t *entries);
bool route_set_current(struct router *router, struct lid_route *route, const uint8_t *entries);
bool route_set_steered(struct router *router, struct lid_route *route, const uint8_t *entries);
void route_end_steering(struct router *router, struct lid_route *route);
uint8_t *route_edit_baseline(const struct router *router, struct lid_route *route);
void route_make_current_the_baseline(struct lid_route *route);
void route_forget_port(struct router *router, uint32_t x, uint8_t port);
void route_forget_switch(struct router *router, uint32_t x);
void route_widen_lid_routes(struct router *router, uint32_t capacity);
void route_free_lid_routes(struct router *router);

/* The steps that compute a baseline: order.c, ranks.c, down_paths.c, ports.c and trees.c. */
void route_build_order(struct router *router);
void route_assign_ranks(struct router *router);
void route_assign_down_paths(struct router *router);
void route_choose_ports(struct router *router);
void route_build_trees(struct router *router);

/* The steps of a repair, which route_apply_delta in router.c takes. */
void route_apply_delta(struct router *router);
void route_amend_order(struct router *router);
void route_repair_lid_routes(struct router *router);
void route_repair_trees(struct router *router);

/* plan.c. The graph is that of this update. */
struct plan *route_make_plan(const struct router *router, const struct route_graph *graph,
			     const struct route_result *result);

/* flows.c. With `from_tables`, the graph's tables show the paths that the flows have. */
void route_place_flows(struct router *router, const struct route_graph *graph, bool from_tables);

/* review.c */
void route_take_better_routes(struct router *router);

/* adopt.c and foreign.c */
void route_adopt(struct router *router, const struct route_graph *graph,
		 struct route_result *result);
bool route_extend_foreign(struct router *router);
