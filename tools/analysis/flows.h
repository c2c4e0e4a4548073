/* The flows of jobs, and the links that the tables give them. */
#pragma once

#include "tools/analysis/findings.h"

struct job_flow {
	const struct port *from, *to;
	const char *job; /* NULL if it is not declared */
	double weight; /* 1 fills the sender's link */
	bool is_own; /* of the job that is asked about */
};

struct job_flows {
	struct job_flow *list;
	size_t count;
};

/* Adds the flows of which both ends are known. */
void job_flows_add(struct job_flows *flows, const struct fabric *fabric,
		   const struct declared_job *job, bool is_own);

/* Fills `exits` with the ports by which a packet leaves each node, as far as it gets. */
size_t route_exits(const struct port *from, const struct port *to,
		   const struct port *exits[MAX_HOPS]);

/* Finds the links that have more than one full flow, of which some is the job's own. */
void check_sharing(struct findings *findings, const struct fabric *fabric,
		   const struct job_flows *flows);
