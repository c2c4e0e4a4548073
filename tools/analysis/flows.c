/* The flows of jobs, and the links that the tables give them. */
#include "tools/analysis/flows.h"

#include "sm/base/memory.h"
#include "sm/fabric/path.h"

enum { FLOWS_NAMED = 4 };

static void add_flow(struct job_flows *flows, const struct fabric *fabric,
		     const struct declared_job *job, size_t from, size_t to, bool is_own)
{
	struct job_flow flow = { fabric_port(fabric, job->ports[from].guid),
				 fabric_port(fabric, job->ports[to].guid), job->name,
				 1.0 / (job->all_to_all ? (double)job->port_count - 1
							: job->ports[from].fan_out),
				 is_own };

	if (flow.from && flow.to && flow.from != flow.to)
		*APPEND(flows->list, flows->count) = flow;
}

void job_flows_add(struct job_flows *flows, const struct fabric *fabric,
		   const struct declared_job *job, bool is_own)
{
	for (size_t i = 0; !job->all_to_all && i + 1 < job->port_count; i += 2)
		add_flow(flows, fabric, job, i, i + 1, is_own);
	for (size_t from = 0; job->all_to_all && from < job->port_count; from++)
		for (size_t to = 0; to < job->port_count; to++)
			add_flow(flows, fabric, job, from, to, is_own);
}

size_t route_exits(const struct port *from, const struct port *to,
		   const struct port *exits[MAX_HOPS])
{
	size_t count = 0;

	for (const struct port *at = from;
	     to->lid && count < MAX_HOPS && (!count || is_switch(at->node));) {
		const struct port *out = path_exit(at, to->lid);

		if (!out || !out->peer)
			break;
		exits[count++] = out;
		at = out->peer;
	}
	return count;
}

struct link_use {
	double load;
	unsigned int flows;
	bool has_own;
	const struct job_flow *named[FLOWS_NAMED];
};

static void report_sharing(struct findings *findings, const struct port *port,
			   const struct link_use *use)
{
	char *names;
	size_t size;
	FILE *out = or_die(open_memstream(&names, &size));

	for (unsigned int i = 0; i < use->flows && i < FLOWS_NAMED; i++) {
		const struct job_flow *flow = use->named[i];

		fprintf(out, "%s%s to %s%s%s", i ? ", " : "", port_label(flow->from).text,
			port_label(flow->to).text, flow->is_own ? "" : " of job ",
			flow->is_own ? "" : flow->job);
	}
	fclose(out);
	finding_add(findings, FINDING_SHARED_LINK, port, (uint64_t)(1000 * use->load),
		    "%u flows share %s to %s, and each gets %.0f%% of its rate: %s%s", use->flows,
		    port_label(port).text, port_label(port->peer).text, 100 / use->load, names,
		    use->flows > FLOWS_NAMED ? " and more" : "");
	free(names);
}

void check_sharing(struct findings *findings, const struct fabric *fabric,
		   const struct job_flows *flows)
{
	struct port_numbering numbering = number_ports(fabric);
	struct link_use *uses = allocate(numbering.count, sizeof(*uses));
	const struct port *exits[MAX_HOPS];

	for (size_t i = 0; i < flows->count; i++) {
		const struct job_flow *flow = &flows->list[i];

		for (size_t hop = route_exits(flow->from, flow->to, exits); hop-- > 0;) {
			struct link_use *use = &uses[port_index(&numbering, exits[hop])];

			/* The last name goes to a later flow, which is the likelier to be another
			 * job's. */
			use->named[use->flows < FLOWS_NAMED ? use->flows : FLOWS_NAMED - 1] = flow;
			use->flows++;
			use->load += flow->weight;
			use->has_own |= flow->is_own;
		}
	}
	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			const struct link_use *use = &uses[port_index(&numbering, port)];

			if (use->has_own && use->load > 1.01)
				report_sharing(findings, port, use);
		}
	}
	free(uses);
	free(numbering.first);
}
