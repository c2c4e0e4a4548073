/*
 * Who can reach whom, by the P_Keys that the hosts' ports hold. A port belongs to a tenant if it
 * holds its key. It belongs to a partition of the files if they name it there as a full member;
 * any other key, the default one above all, it merely shares.
 */
#pragma once

#include "tools/analysis/findings.h"

/* The ports that belong to one partition reach these others through that key. */
struct reach {
	uint16_t from, through;
	size_t ports;
	const struct port *example;
	bool is_leak;
};

struct isolation {
	const struct subnet *subnet;
	const bool *chosen; /* by P_Key: the partitions to report on; NULL for all */
	struct holding {
		struct holder {
			const struct port *port;
			bool full, belongs;
		} * holders;
		size_t count, full_count;
	} * by_key;
	struct reach *reaches;
	size_t reach_count;
};

/* The subnet must have a policy. Adds what is wrong to `findings`. */
void isolation_examine(struct isolation *isolation, const struct subnet *subnet, const bool *chosen,
		       struct findings *findings);
void isolation_free(struct isolation *isolation);

static inline bool is_leak(enum finding_kind kind)
{
	return kind == FINDING_TWO_TENANTS || kind == FINDING_LEAK || kind == FINDING_OVERLAP;
}

/* Its name, or its P_Key if no partition has that. */
struct label partition_label(const struct subnet *subnet, uint16_t pkey);
