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
	struct lid_queue queue = { 0 };

	if (lmc == LMC_UNSET)
		lmc = lmc_shown(fabric);
	guid2lid_init(&cache);
	lids_keep(fabric, &cache, lmc, &queue);
	lids_give(fabric, &cache, lmc, &queue, SIZE_MAX);
	guid2lid_free(&cache);
}

/* One bit for each LID of the block. The manager leaves routes to ports that are away alone. */
static uint64_t attached_lids(const struct fabric *fabric, uint32_t first)
{
	uint64_t lids = 0;

	for (unsigned int i = 0; i < ROUTE_BLOCK; i++)
		if (fabric->by_lid[first + i] && is_attached(fabric->by_lid[first + i]))
			lids |= UINT64_C(1) << i;
	return lids;
}

static bool blocks_differ(const uint8_t *a, const uint8_t *b, uint64_t lids)
{
	if (!memcmp(a, b, ROUTE_BLOCK))
		return false;
	for (unsigned int i = 0; i < ROUTE_BLOCK; i++)
		if (a[i] != b[i] && (lids >> i & 1))
			return true;
	return false;
}

/* Counts the blocks in which the switches differ from the plan, and may give them the plan's. */
static uint64_t compare_tables(const struct plan *plan, const struct fabric_graph *built,
			       const struct fabric *fabric, bool installs)
{
	uint64_t changed = 0;
	uint8_t planned[ROUTE_BLOCK], dropped[ROUTE_BLOCK];

	memset(dropped, ROUTE_NO_PORT, sizeof(dropped));
	/* Adoption tells a short table from one with holes, so comparing must not grow it. */
	for (uint32_t sw = 0; installs && sw < built->graph.switch_count; sw++)
		switch_grow_table(built->switches[sw], fabric->top_lid + 1U);
	for (uint32_t first = 0; first <= fabric->top_lid; first += ROUTE_BLOCK) {
		uint64_t lids = attached_lids(fabric, first);

		for (uint32_t sw = 0; sw < built->graph.switch_count; sw++) {
			const struct switch_tables *tables = built->switches[sw]->tables;
			const uint8_t *held = first < tables->lft_size
						      ? tables->lft[first / ROUTE_BLOCK]
						      : dropped;

			plan_block(plan, sw, first / ROUTE_BLOCK, planned);
			changed += blocks_differ(planned, held, lids);
			if (installs && memcmp(planned, held, ROUTE_BLOCK) != 0)
				switch_set_block(built->switches[sw], first / ROUTE_BLOCK, planned);
		}
	}
	return changed;
}

static uint64_t plan_and_compare(struct router *router, struct fabric *fabric, enum route_mode mode,
				 bool installs)
{
	struct fabric_graph built;

	fabric_graph_build(&built, fabric);
	struct plan *plan = router_compute(router, &built.graph, mode);
	uint64_t changed = compare_tables(plan, &built, fabric, installs);

	plan_release(plan);
	fabric_graph_free(&built);
	return changed;
}

uint64_t install_next_plan(struct router *router, struct fabric *fabric, enum route_mode mode)
{
	return plan_and_compare(router, fabric, mode, true);
}

uint64_t plan_tables(struct subnet *subnet)
{
	router_destroy(subnet->router);
	subnet->router = router_create(subnet->engine);
	return install_next_plan(subnet->router, &subnet->fabric, ROUTE_PLAN);
}

struct router *resume_router(struct subnet *subnet)
{
	if (subnet->router)
		return subnet->router;
	subnet->router = router_create(subnet->engine);
	if (plan_and_compare(subnet->router, &subnet->fabric, ROUTE_PLAN, false))
		plan_and_compare(subnet->router, &subnet->fabric, ROUTE_ADOPT, false);
	return subnet->router;
}
