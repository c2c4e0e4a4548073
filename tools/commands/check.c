/* check: proves the routes in force, whoever made them, and rates their bandwidth. */
#include <inttypes.h>

#include "sm/base/memory.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/rating.h"
#include "tools/commands/commands.h"

enum { BUSIEST_SHOWN = 5, PORTS_SHOWN = 10 };

/* The verdict on the routes sees neither a port without a LID nor a link that is not Active. */
static void check_ports(struct query *query, size_t *inactive, size_t *without_lid)
{
	json_t *rows = query_list(query, "ports_out_of_service");

	FOR_EACH_NODE(node, &query->subnet.fabric) {
		FOR_EACH_PORT(port, node) {
			bool no_lid = is_attached(port) && !port->lid;
			bool idle = has_link(port) && port->state != PORT_ACTIVE;

			*without_lid += no_lid;
			*inactive += idle;
			if ((no_lid || idle) && json_array_size(rows) < PORTS_SHOWN)
				add_row(rows, "{so ss}", "port", port_json(port), "reason",
					no_lid ? "no LID" : "not Active");
		}
	}
}

static void list_losses(struct query *query, const struct rating *rating)
{
	json_t *rows = query_list(query, "unreachable_examples");

	for (uint32_t i = 0; i < rating->verdict.lost_count; i++) {
		const struct route_loss *loss = &rating->verdict.lost[i];

		add_row(rows, "{so so si}", "from",
			port_json(rating->built.switches[loss->sw]->ports), "to",
			port_json(query->subnet.fabric.by_lid[loss->lid]), "lid", loss->lid);
	}
}

static void list_cycle(struct query *query, const struct rating *rating)
{
	const struct route_cycle *cycle = &rating->verdict.cycle;
	json_t *rows = query_list(query, "credit_loop");

	for (uint32_t i = 0; i < cycle->length && i < ROUTE_CYCLE_MAX; i++) {
		const struct port *port =
			&rating->built.switches[cycle->hops[i].sw]->ports[cycle->hops[i].port];

		add_row(rows, "{so so}", "from", port_json(port), "to", port_json(port->peer));
	}
}

static int busiest_first(const void *a, const void *b, void *context)
{
	const struct rating *rating = context;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	int order = compare_u64(rating->link_routes[y], rating->link_routes[x]);

	return order ? order
		     : compare_ports(&rating->built.link_ports[x], &rating->built.link_ports[y]);
}

static void list_busiest(struct query *query, struct rating *rating)
{
	uint32_t count = rating->built.graph.link_count, *links = allocate(count, sizeof(*links));
	json_t *rows = query_list(query, "busiest_links");

	for (uint32_t link = 0; link < count; link++)
		links[link] = link;
	qsort_r(links, count, sizeof(*links), busiest_first, rating);
	for (uint32_t i = 0; i < count && i < BUSIEST_SHOWN && rating->link_routes[links[i]]; i++) {
		const struct port *port = rating->built.link_ports[links[i]];

		add_row(rows, "{so so ss sI}", "from", port_json(port), "to", port_json(port->peer),
			"rate", rate_label(cable_rate(port)).text, "routes",
			(json_int_t)rating->link_routes[links[i]]);
	}
	free(links);
}

static void summarise(struct query *query, const struct route_verdict *verdict)
{
	uint64_t lost = verdict->lost_host_pairs + verdict->lost_other_pairs;
	const char *loop = verdict->hosts_alone_loop
				   ? "a credit loop, which can deadlock the fabric"
				   : "a credit loop once the switches' own traffic is counted";

	if (lost)
		query_summarise(query, "Not sound: %" PRIu64 " pair%s unreachable%s%s.", lost,
				plural(lost), verdict->cycle.length ? ", and " : "",
				verdict->cycle.length ? loop : "");
	else if (verdict->cycle.length)
		query_summarise(query, "Not sound: the routes have %s.", loop);
	else if (query->fault)
		query_summarise(query, "Not sound: some ports are not Active, or have no LID.");
	else
		query_summarise(query,
				"Sound: every LID is reachable, and there is no credit loop.");
}

static void count_nodes(struct query *query)
{
	int switches = 0, hosts = 0;

	FOR_EACH_NODE(node, &query->subnet.fabric) {
		switches += is_switch(node) && node->present;
		FOR_EACH_CABLE_PORT(port, node)
			hosts += is_attached(port) && is_host(node);
	}
	query_set(query, "switches", json_integer(switches));
	query_set(query, "hosts", json_integer(hosts));
}

bool run_check(struct query *query)
{
	size_t inactive = 0, without_lid = 0;
	struct rating rating;

	if (!query_load(query, TOPOLOGY | SECTION(TABLE)))
		return false;
	rating_make(&rating, &query->subnet.fabric);
	const struct route_verdict *verdict = &rating.verdict;

	count_nodes(query);
	check_ports(query, &inactive, &without_lid);
	query->fault = verdict->lost_count || verdict->cycle.length || inactive || without_lid;
	summarise(query, verdict);
	query_set(query, "sound", json_boolean(!query->fault));
	query_set(query, "inactive_ports", json_integer(inactive));
	query_set(query, "ports_without_lid", json_integer(without_lid));
	query_set(query, "unreachable_host_pairs", json_integer(verdict->lost_host_pairs));
	query_set(query, "unreachable_switch_pairs", json_integer(verdict->lost_other_pairs));
	query_set(query, "detoured_pairs", json_integer(verdict->detoured_pairs));
	query_set(query, "busiest_link", json_integer(rating.busiest));
	query_set(query, "shift_bw", rounded_json(rating.bandwidth.shift));
	query_set(query, "shift_worst", json_integer(rating.bandwidth.shift_worst));
	query_set(query, "random_bw", rounded_json(rating.bandwidth.random));
	list_losses(query, &rating);
	list_cycle(query, &rating);
	list_busiest(query, &rating);
	rating_free(&rating);
	return true;
}
