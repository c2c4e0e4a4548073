/* What a dry run has to say: the changes it left out, and the present routes beside ours. */
#include "sm/core/rehearsal.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/core/manager.h"
#include "sm/sweep/vendor_stages.h"

static void measure(struct route_figures *figures, const struct route_graph *graph,
		    const uint32_t *hosts, uint32_t host_count)
{
	uint64_t *routes = allocate(graph->link_count, sizeof(*routes));

	*figures = (struct route_figures){ 0 };
	route_check(graph, &figures->verdict, routes);
	figures->bandwidth = route_bandwidth(graph, hosts, host_count);
	for (uint32_t link = 0; link < graph->link_count; link++)
		if (routes[link] > figures->busiest_link)
			figures->busiest_link = routes[link];
	free(routes);
}

/* Gives each switch of the graph a planned table, in one allocation that is returned. */
static uint8_t *plan_tables(struct route_graph *graph, enum route_engine engine)
{
	struct router *router = router_create(engine);
	struct route_result result;
	size_t size = ROUTE_BLOCK;

	for (const struct route_end *end = graph->ends; end < graph->ends + graph->end_count; end++)
		while (size < end->lid + (1U << end->lmc))
			size += ROUTE_BLOCK;
	uint8_t *tables = allocate(graph->switch_count, size);
	router_update(router, graph, ROUTE_PLAN, &result);
	for (uint32_t sw = 0; sw < graph->switch_count; sw++) {
		graph->switches[sw].table = tables + sw * size;
		graph->switches[sw].table_size = size;
		for (size_t lid = 0; lid < size; lid += ROUTE_BLOCK)
			router_block(router, sw, lid / ROUTE_BLOCK, tables + sw * size + lid);
	}
	router_destroy(router);
	return tables;
}

void rehearsal_compare(struct rehearsal *rehearsal, const struct fabric_graph *built,
		       enum route_engine engine)
{
	struct route_graph graph = built->graph;
	uint32_t host_count, *hosts = fabric_graph_hosts(built, &host_count);

	rehearsal->has_switches = graph.switch_count;
	measure(&rehearsal->present, &graph, hosts, host_count);
	graph.switches = duplicate(graph.switches, graph.switch_count * sizeof(*graph.switches));
	uint8_t *tables = plan_tables(&graph, engine);
	measure(&rehearsal->ours, &graph, hosts, host_count);
	free(tables);
	free(graph.switches);
	free(hosts);
}

void rehearsal_report_lids(struct sm *sm)
{
	unsigned int kept = 0, given = 0, moved = 0;

	FOR_EACH_NODE(node, &sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!is_attached(port) || !port->lid)
				continue;
			if (port->lid == lid_shown(port)) {
				kept++;
			} else if (!is_live(port)) {
				given++;
			} else {
				moved++;
				report(sm, SEVERITY_WARNING, EVENT_NODE,
				       "%s would move from LID %u to %u", port_label(port).text,
				       lid_shown(port), port->lid);
			}
		}
	}
	report(sm, SEVERITY_INFO, EVENT_SUBNET, "LIDs: %u would be kept, %u given and %u moved",
	       kept, given, moved);
}

static void report_figures(struct sm *sm, const char *whose, const struct route_figures *figures)
{
	const struct route_verdict *verdict = &figures->verdict;

	report(sm, SEVERITY_INFO, EVENT_ROUTING,
	       "%s: %" PRIu64 " unreachable pairs, %s credit loop, %" PRIu64
	       " routes on the busiest link, %.3f of line rate for shifts and %.3f for random pairs",
	       whose, verdict->lost_host_pairs + verdict->lost_other_pairs,
	       verdict->cycle.length ? "a" : "no", figures->busiest_link, figures->bandwidth.shift,
	       figures->bandwidth.random);
}

void rehearsal_finish(struct sm *sm)
{
	struct rehearsal *rehearsal = sm->planning.rehearsal;
	const uint64_t *sets = sm->scheduler.rehearsed;
	bool adaptive = vendor_report_rehearsal(sm);

	report(sm, SEVERITY_INFO, EVENT_SUBNET,
	       "would write %" PRIu64 " table blocks, %" PRIu64 " P_Key blocks, %" PRIu64
	       " QoS tables and the settings of %" PRIu64 " ports, and make %" PRIu64
	       " ports Active",
	       sm->totals.blocks, sets[CHORE_WRITE_PKEYS], sets[CHORE_WRITE_QOS],
	       sets[CHORE_CONFIGURE], sets[CHORE_ACTIVATE_TRUNK] + sets[CHORE_ACTIVATE_HOST]);
	if (rehearsal->has_switches) {
		if (adaptive)
			report(sm, SEVERITY_INFO, EVENT_ROUTING,
			       "the present routes cannot be judged, since some are adaptive");
		else
			report_figures(sm, "the present routes", &rehearsal->present);
		report_figures(sm, "a fresh plan", &rehearsal->ours);
	}
	report(sm, SEVERITY_INFO, EVENT_SUBNET, "this was a dry run: nothing was written");
	rehearsal->finished = true;
}
