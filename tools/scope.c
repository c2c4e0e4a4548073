/* Marks the ports and switches that a job's traffic crosses. */
#include "tools/scope.h"

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "tools/collective.h"
#include "tools/source.h"

unsigned int scope_sections(const struct query *query)
{
	return query->hosts || query->job ? TOPOLOGY | SECTION(TABLE) : 0;
}

static void mark_cable(struct scope *scope, const struct port *port)
{
	const struct port *ends[] = { port, far_end(port) };

	for (int i = 0; i < 2 && ends[i]; i++) {
		scope->ports[port_index(&scope->numbering, ends[i])] = true;
		scope->ports[port_index(&scope->numbering, ends[i]->node->ports)] = true;
	}
}

static void mark_route(struct scope *scope, const struct port *from, const struct port *to)
{
	const struct port *exits[MAX_HOPS];

	mark_cable(scope, from);
	for (size_t hop = route_exits(from, to, exits); hop-- > 0;)
		mark_cable(scope, exits[hop]);
}

/* Routes to one receiver never part again, so each switch is left only once for each receiver. */
static void mark_all_pairs(struct scope *scope, const struct collective *job,
			   const struct fabric *fabric)
{
	uint32_t *left_for = allocate(fabric->node_count, sizeof(*left_for));
	const struct port **entries = NULL;
	size_t count = 0;

	for (uint32_t rank = 0; rank < job->count; rank++) {
		const struct port *entry = port_of_rank(job, rank)->peer;

		if (left_for[entry->node->index] != UINT32_MAX)
			*APPEND(entries, count) = entry;
		left_for[entry->node->index] = UINT32_MAX;
	}
	for (uint32_t rank = 0; rank < job->count; rank++) {
		for (size_t i = 0; i < count; i++) {
			const struct port *at = entries[i], *out;

			while (is_switch(at->node) && left_for[at->node->index] != rank + 1 &&
			       (out = path_exit(at, port_of_rank(job, rank)->lid)) && out->peer) {
				left_for[at->node->index] = rank + 1;
				mark_cable(scope, out);
				at = out->peer;
			}
		}
	}
	free(entries);
	free(left_for);
}

static bool take_hosts(struct scope *scope, struct query *query, bool only_rings)
{
	struct collective job = { .allows_absent = true };
	bool chosen = choose_ranks(query, &job);
	uint32_t *to = chosen ? ring_successors(&job) : NULL;

	for (size_t i = 0; i < job.adapter_count; i++)
		mark_cable(scope, job.adapters[i]);
	for (uint32_t rank = 0; chosen && rank < job.count; rank++)
		if (to[rank] != rank)
			*APPEND(scope->flows.list, scope->flows.count) =
				(struct job_flow){ port_of_rank(&job, rank),
						   port_of_rank(&job, to[rank]), NULL, 1, true };
	if (chosen && !only_rings)
		mark_all_pairs(scope, &job, &query->subnet.fabric);
	free(to);
	collective_free(&job);
	return chosen;
}

static bool take_job(struct scope *scope, struct query *query)
{
	const struct subnet *subnet = &query->subnet;

	for (size_t i = 0; i < subnet->job_count; i++) {
		if (strcasecmp(subnet->jobs[i].name, query->job) != 0)
			continue;
		job_flows_add(&scope->flows, &subnet->fabric, &subnet->jobs[i], true);
		return true;
	}
	return WRONG_CALL(query, "no job %s is declared; `ibsmquery jobs` lists them", query->job);
}

/* With --hosts, a declared job that runs on those very hosts is the one that is asked about. */
static void add_other_jobs(struct scope *scope, const struct query *query)
{
	const struct subnet *subnet = &query->subnet;

	for (size_t i = 0; i < subnet->job_count; i++) {
		const struct declared_job *job = &subnet->jobs[i];
		const struct port *first =
			job->port_count ? fabric_port(&subnet->fabric, job->ports[0].guid) : NULL;

		if (query->job ? strcasecmp(job->name, query->job) != 0
			       : !first || !scope_has(scope, first))
			job_flows_add(&scope->flows, &subnet->fabric, job, false);
	}
}

/* The routes have left a cable that is out of service, but the job is the poorer for it. */
static void mark_cables_out_of_service(struct scope *scope, const struct fabric *fabric)
{
	const struct port **out = NULL;
	size_t count = 0;

	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			const struct node *far = is_switch(node) ? neighbour_switch(port) : NULL;

			if (far && scope_has(scope, node->ports) &&
			    (scope_has(scope, far->ports) || switch_has_hosts(node)) &&
			    (!link_is_active(port) || port->held_down || is_in_maintenance(port)))
				*APPEND(out, count) = port;
		}
	}
	for (size_t i = 0; i < count; i++)
		mark_cable(scope, out[i]);
	free(out);
}

bool scope_make(struct scope *scope, struct query *query, bool only_rings)
{
	*scope = (struct scope){ 0 };
	if (!scope_sections(query))
		return true;
	if (query->hosts && query->job)
		return WRONG_CALL(query, "give --hosts or --job, not both");
	if (query->subnet.status && !is_master(&query->subnet) && !query->tables.count)
		return fail(&query->problem,
			    "only the master knows a job's paths; `ibsmquery status` names it");
	scope->numbering = number_ports(&query->subnet.fabric);
	ALLOCATE(scope->ports, scope->numbering.count);
	if (!(query->hosts ? take_hosts(scope, query, only_rings) : take_job(scope, query)))
		return false;
	/* Acknowledgements go the other way, and a flow stalls without them. */
	for (size_t i = 0; i < scope->flows.count; i++) {
		mark_route(scope, scope->flows.list[i].from, scope->flows.list[i].to);
		mark_route(scope, scope->flows.list[i].to, scope->flows.list[i].from);
	}
	add_other_jobs(scope, query);
	mark_cables_out_of_service(scope, &query->subnet.fabric);
	return true;
}

bool scope_read(struct scope *scope, struct query *query)
{
	bool only_rings = query->pattern && !strcmp(query->pattern, "ring");

	*scope = (struct scope){ 0 };
	if (query->pattern &&
	    (!query->hosts || (!only_rings && strcmp(query->pattern, "all-to-all") != 0)))
		return WRONG_CALL(query, "--pattern goes with --hosts, and is ring or all-to-all");
	return scope_make(scope, query, only_rings);
}

void scope_free(struct scope *scope)
{
	free(scope->numbering.first);
	free(scope->ports);
	free(scope->flows.list);
}

static bool lies_within(const struct finding *finding, const void *scope)
{
	return finding->port ? scope_has(scope, finding->port) : finding->kind == FINDING_MANAGER;
}

void scope_findings(const struct scope *scope, const struct subnet *subnet,
		    struct findings *findings)
{
	findings_collect(findings, subnet);
	if (!scope->ports)
		return;
	findings_filter(findings, lies_within, scope);
	check_sharing(findings, &subnet->fabric, &scope->flows);
	findings_sort(findings);
}

void scope_prune(const struct scope *scope, struct fabric *fabric)
{
	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (scope_has(scope, port))
				continue;
			port_disconnect(port);
			port_forget_last_peer(port);
		}
	}
	/* From the end, as the last node takes the index of one that is removed. */
	for (uint32_t i = fabric->node_count; i-- > 0;)
		if (!scope_has(scope, fabric->nodes[i]->ports))
			fabric_remove_node(fabric, fabric->nodes[i]);
	fabric->local = NULL;
}
