/* The part of the fabric that a job depends on, by --hosts or --job. */
#pragma once

#include "tools/analysis/flows.h"
#include "tools/query.h"

/* Without either option it has everything. */
struct scope {
	struct port_numbering numbering;
	bool *ports; /* by that numbering; port 0 stands for the node. NULL for everything. */
	struct job_flows flows; /* its own, and those of the other declared jobs */
};

/* What must be loaded for the scope, beside the command's own sections. */
unsigned int scope_sections(const struct query *query);

/*
 * A declared job has the paths of its flows. A list of hosts has those between all its adapters, or
 * with `only_rings` just those of its rings. End with scope_free in any case.
 */
bool scope_make(struct scope *scope, struct query *query, bool only_rings);
void scope_free(struct scope *scope);

/* The same, with `only_rings` as --pattern says. */
bool scope_read(struct scope *scope, struct query *query);

static inline bool scope_has(const struct scope *scope, const struct port *port)
{
	return !scope->ports || scope->ports[port_index(&scope->numbering, port)];
}

/* The findings that lie within it, and the links that its flows share. */
void scope_findings(const struct scope *scope, const struct subnet *subnet,
		    struct findings *findings);

/* Takes all else out of the fabric. Nothing but scope_free may follow. */
void scope_prune(const struct scope *scope, struct fabric *fabric);
