/* Ranks the adapters of a job's hosts, and joins them into rings. */
#include "tools/collective.h"

#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/naming.h"
#include "tools/analysis/servers.h"

static bool is_ranked(const struct collective *job, const struct server *server,
		      const struct servers *servers)
{
	for (uint32_t rank = 0; rank < job->count; rank++)
		if (servers->of_node[port_of_rank(job, rank)->node->index] == server)
			return true;
	return false;
}

/* Ranks the adapters of --hosts. An end is struck from `end_at_lid` once it has a rank. */
static bool take_hosts(struct query *query, struct collective *job, const struct servers *servers)
{
	json_t *names = hostlist_expand(query->hosts, &query->problem);
	uint32_t *end_at_lid = allocate(LID_LIMIT, sizeof(*end_at_lid));
	uint32_t fewest = MAX_ADAPTERS, most = 1;
	bool good = names;

	for (uint32_t end = 0; end < job->built.graph.end_count; end++)
		end_at_lid[job->built.graph.ends[end].lid] = end + 1;
	job->count = 0;
	for (size_t i = 0; good && i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		const struct server *server = server_named(servers, name);
		uint32_t before = job->count;

		for (size_t at = 0; server && at < server->port_count; at++) {
			uint32_t *end = &end_at_lid[server->ports[at]->lid];

			*APPEND(job->adapters, job->adapter_count) = server->ports[at];
			if (*end && is_attached(server->ports[at]))
				job->ranks[job->count++] = *end - 1;
			*end = 0;
		}
		fewest = MIN(fewest, job->count - before);
		most = MAX(most, server ? server->port_count : 0);
		if (!server)
			good = fail(&query->problem,
				    "%s is not on the fabric; `ibsmquery nodes` lists what is",
				    name);
		else if (job->count == before && !job->allows_absent)
			good = fail(&query->problem, "%s %s", name,
				    is_ranked(job, server, servers) ? "is listed twice"
								    : "has no adapter that is up");
	}
	job->rail_share = (double)MIN(fewest, most) / most;
	query->wrong_call = !good;
	json_decref(names);
	free(end_at_lid);
	return good;
}

const struct port *port_of_rank(const struct collective *job, uint32_t rank)
{
	return job->built.end_ports[job->ranks[rank]];
}

static const struct server *fullest_server(const struct collective *job,
					   const struct servers *servers)
{
	const struct server *fullest = NULL;

	for (uint32_t rank = 0; rank < job->count; rank++) {
		const struct server *server =
			servers->of_node[port_of_rank(job, rank)->node->index];

		if (server && (!fullest || server->port_count > fullest->port_count))
			fullest = server;
	}
	return fullest;
}

/* A server that lacks an adapter skips that rail. One whose adapters have other names skips none.
 */
static uint32_t rail_of(const struct port *port, uint32_t first_free, const struct server *fullest)
{
	for (uint32_t rail = first_free; rail < fullest->port_count; rail++)
		if (same_adapter(port, fullest->ports[rail]))
			return rail;
	return first_free;
}

bool choose_ranks(struct query *query, struct collective *job)
{
	struct servers servers;
	const struct server *last = NULL;

	fabric_graph_build(&job->built, &query->subnet.fabric);
	servers_find(&servers, &query->subnet.fabric, NULL);
	job->ranks = query->hosts ? allocate(job->built.graph.end_count, sizeof(*job->ranks))
				  : fabric_graph_hosts(&job->built, &job->count);
	job->rails = allocate(job->built.graph.end_count, sizeof(*job->rails));
	bool chosen = !query->hosts || take_hosts(query, job, &servers);
	const struct server *fullest = fullest_server(job, &servers);

	/* Only the job's own adapters are to count as hosts when routes are counted. */
	for (uint32_t end = 0; end < job->built.graph.end_count; end++)
		job->built.graph.ends[end].is_host = false;
	for (uint32_t rank = 0; rank < job->count; rank++) {
		const struct port *port = port_of_rank(job, rank);
		const struct server *server = servers.of_node[port->node->index];
		uint32_t mbps = cable_mbps(port);

		job->built.graph.ends[job->ranks[rank]].is_host = true;
		if (server && fullest)
			job->rails[rank] = rail_of(
				port, server == last ? job->rails[rank - 1] + 1 : 0, fullest);
		job->line_mbps = MAX(job->line_mbps, mbps);
		last = server;
	}
	servers_free(&servers);
	return chosen && (job->count > 1 || job->allows_absent ||
			  fail(&query->problem, "a job needs two adapters or more, on switches"));
}

void collective_free(struct collective *job)
{
	fabric_graph_free(&job->built);
	free(job->adapters);
	free(job->ranks);
	free(job->rails);
	free(job->flows);
}

uint32_t *ring_successors(const struct collective *job)
{
	uint32_t *to = allocate(job->count, sizeof(*to));
	uint32_t next[2 * MAX_ADAPTERS] = { 0 }; /* rails that are skipped count too */

	/* The second lap closes each ring, from its last rank to its first. */
	for (int lap = 0; lap < 2; lap++) {
		for (uint32_t rank = job->count; rank-- > 0;) {
			to[rank] = next[job->rails[rank]];
			next[job->rails[rank]] = rank;
		}
	}
	return to;
}
