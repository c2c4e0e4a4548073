/* Plans LIDs and routes with the daemon's own code. */
#include "tools/analysis/plan.h"

#include "sm/fabric/graph.h"
#include "sm/fabric/lids.h"

static uint8_t lmc_shown(const struct fabric *fabric)
{
	uint8_t lmc = 0;

	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (is_attached(port) && field(port->info, IB_PORT_LMC_F) > lmc)
				lmc = field(port->info, IB_PORT_LMC_F);
	return lmc;
}

void plan_lids(struct fabric *fabric, uint8_t lmc)
{
	struct guid2lid cache;

	guid2lid_init(&cache);
	lids_assign(fabric, &cache, lmc == LMC_UNSET ? lmc_shown(fabric) : lmc);
	guid2lid_free(&cache);
}

/* Routes to ports that are away do not count: the manager leaves those as they are. */
static bool block_changes(const struct plan *plan, const struct fabric *fabric,
			  const struct node *sw, uint32_t block)
{
	uint8_t ports[ROUTE_BLOCK];

	plan_block(plan, sw->tables->route_index, block, ports);
	for (unsigned int i = 0, lid = block * ROUTE_BLOCK; i < ROUTE_BLOCK; i++, lid++)
		if (ports[i] != switch_port_for(sw, lid) && fabric->by_lid[lid] &&
		    is_attached(fabric->by_lid[lid]))
			return true;
	return false;
}

static uint64_t count_changes(const struct plan *plan, const struct fabric_graph *built,
			      const struct fabric *fabric)
{
	uint64_t changed = 0;

	for (uint32_t block = 0; block <= fabric->top_lid / ROUTE_BLOCK; block++)
		for (uint32_t sw = 0; sw < built->graph.switch_count; sw++)
			changed += block_changes(plan, fabric, built->switches[sw], block);
	return changed;
}

static void install(const struct plan *plan, const struct fabric_graph *built, uint32_t lids)
{
	for (uint32_t sw = 0; sw < built->graph.switch_count; sw++) {
		struct node *node = built->switches[sw];

		switch_grow_table(node, lids);
		for (uint32_t lid = 0; lid < lids; lid += ROUTE_BLOCK)
			plan_block(plan, sw, lid / ROUTE_BLOCK, node->tables->lft + lid);
	}
}

uint64_t install_next_plan(struct router *router, struct fabric *fabric, enum route_mode mode)
{
	struct fabric_graph built;

	fabric_graph_build(&built, fabric);
	struct plan *plan = router_compute(router, &built.graph, mode);
	uint64_t changed = count_changes(plan, &built, fabric);

	install(plan, &built, fabric->top_lid + 1U);
	plan_release(plan);
	fabric_graph_free(&built);
	return changed;
}

uint64_t plan_tables(struct subnet *subnet)
{
	struct router *router = router_create(subnet->engine);
	uint64_t changed = install_next_plan(router, &subnet->fabric, ROUTE_PLAN);

	router_destroy(router);
	return changed;
}

struct router *resume_router(struct subnet *subnet)
{
	struct router *router = router_create(subnet->engine);
	struct fabric_graph built;

	fabric_graph_build(&built, &subnet->fabric);
	struct plan *plan = router_compute(router, &built.graph, ROUTE_PLAN);
	bool differs = count_changes(plan, &built, &subnet->fabric);

	plan_release(plan);
	if (differs)
		plan_release(router_compute(router, &built.graph, ROUTE_ADOPT));
	fabric_graph_free(&built);
	return router;
}
