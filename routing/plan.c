/* Freezes the router's current tables as a plan, and answers questions about them. */
#include "routing/plan.h"

#include <stdatomic.h>

#include "routing/entries.h"
#include "routing/state.h"
#include "sm/base/index.h"

struct plan_switch {
	uint32_t index; /* the router's switch index, which selects its byte in a LID's entries */
	uint8_t tree_ports[ROUTE_TREES];
	uint64_t changed_blocks[ROUTE_BLOCK_WORDS];
};

struct plan {
	atomic_uint references;
	uint64_t generation;
	struct route_result result;

	struct plan_switch *switches; /* by position in the graph */
	struct keyed *by_guid; /* those positions, sorted by GUID */
	uint32_t switch_count;

	const uint8_t **entries; /* by LID; NULL for an unused one */
	uint32_t lid_end; /* a whole number of blocks */

	struct route_job_figures *jobs;
};

struct plan *route_make_plan(const struct router *router, const struct route_graph *graph,
			     const struct route_result *result)
{
	struct plan *plan = allocate(1, sizeof(*plan));

	atomic_init(&plan->references, 1);
	plan->generation = router->generation;
	plan->result = *result;

	plan->switch_count = graph->switch_count;
	ALLOCATE(plan->switches, plan->switch_count);
	ALLOCATE(plan->by_guid, plan->switch_count);
	for (uint32_t i = 0; i < plan->switch_count; i++) {
		const struct known_switch *known = &router->switches[router->index_of[i]];
		struct plan_switch *sw = &plan->switches[i];

		sw->index = router->index_of[i];
		memcpy(sw->tree_ports, known->parent, sizeof(sw->tree_ports));
		memcpy(sw->changed_blocks, known->changed_blocks, sizeof(sw->changed_blocks));
		plan->by_guid[i] = (struct keyed){ known->guid, i };
	}
	route_sort(plan->by_guid, plan->switch_count);

	assert(router->lid_end % ROUTE_BLOCK == 0);
	plan->lid_end = router->lid_end;
	ALLOCATE(plan->entries, plan->lid_end);
	for (uint32_t lid = 0; lid < plan->lid_end; lid++)
		plan->entries[lid] =
			entries_retain(graph->job_count ? entries_in_force(&router->routes[lid])
							: router->routes[lid].current);
	if (graph->job_count && router->jobs)
		plan->jobs = duplicate(router->jobs, graph->job_count * sizeof(*plan->jobs));
	return plan;
}

struct plan *plan_retain(struct plan *plan)
{
	if (plan)
		atomic_fetch_add(&plan->references, 1);
	return plan;
}

void plan_release(struct plan *plan)
{
	if (!plan || atomic_fetch_sub(&plan->references, 1) > 1)
		return;
	for (uint32_t lid = 0; lid < plan->lid_end; lid++)
		entries_release(plan->entries[lid]);
	free(plan->entries);
	free(plan->jobs);
	free(plan->by_guid);
	free(plan->switches);
	free(plan);
}

uint64_t plan_generation(const struct plan *plan)
{
	return plan->generation;
}

const struct route_result *plan_result(const struct plan *plan)
{
	return &plan->result;
}

const struct route_job_figures *plan_job_figures(const struct plan *plan, uint32_t job)
{
	return &plan->jobs[job];
}

static int compare_guid(const void *guid, const void *item)
{
	return compare_u64(*(const uint64_t *)guid, ((const struct keyed *)item)->key);
}

uint32_t plan_find_switch(const struct plan *plan, uint64_t guid)
{
	const struct keyed *found =
		bsearch(&guid, plan->by_guid, plan->switch_count, sizeof(*found), compare_guid);

	return found ? found->index : PLAN_NO_SWITCH;
}

static const struct plan_switch *switch_at(const struct plan *plan, uint32_t sw)
{
	assert(sw < plan->switch_count);
	return &plan->switches[sw];
}

uint8_t plan_port(const struct plan *plan, uint32_t sw, uint16_t lid)
{
	const uint8_t *entries = lid < plan->lid_end ? plan->entries[lid] : NULL;

	return entries ? entries[switch_at(plan, sw)->index] : ROUTE_NO_PORT;
}

void plan_block(const struct plan *plan, uint32_t sw, uint32_t block, uint8_t ports[ROUTE_BLOCK])
{
	if (block >= plan->lid_end / ROUTE_BLOCK) {
		memset(ports, ROUTE_NO_PORT, ROUTE_BLOCK);
		return;
	}
	const uint8_t *const *entries = &plan->entries[block * ROUTE_BLOCK];
	uint32_t x = switch_at(plan, sw)->index;

	for (uint32_t i = 0; i < ROUTE_BLOCK; i++)
		ports[i] = entries[i] ? entries[i][x] : ROUTE_NO_PORT;
}

const uint64_t *plan_changed_blocks(const struct plan *plan, uint32_t sw)
{
	return switch_at(plan, sw)->changed_blocks;
}

void plan_tree_ports(const struct plan *plan, uint32_t sw, uint8_t ports[ROUTE_TREES])
{
	memcpy(ports, switch_at(plan, sw)->tree_ports, ROUTE_TREES);
}
