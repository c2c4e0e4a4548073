/* Works out which node of a fabric each name in a plan stands for. */
#pragma once

#include "sm/cabling/cabling.h"
#include "sm/cabling/names.h"

struct planned_node {
	const char *name;
	struct namesakes namesakes;
	const struct node *node; /* NULL if it is absent, or could be any of several */
	bool is_guid, by_place;
	uint8_t top_port;
	struct end_pair {
		const struct planned_end *near, *far;
	} * cables;
	size_t cable_count;
};

struct identities {
	struct name_index index;
	struct planned_node *nodes; /* by the plan's numbers */
	struct planned_node **owners; /* by node index: the name that has been given to it */
	uint32_t count;
};

void identities_find(struct identities *identities, const struct cabling_plan *plan,
		     const struct fabric *fabric);
void identities_free(struct identities *identities);

/* NULL unless the end is one certain port. */
const struct port *identified_port(const struct identities *identities,
				   const struct planned_end *end);

/* Where the cable in that port leads now, or NULL. The port may be NULL too. */
static inline const struct port *live_peer(const struct port *port)
{
	return port && port->peer && port->peer->node->present ? port->peer : NULL;
}
