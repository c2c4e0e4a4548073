/* Works out which node of a fabric each name in a plan stands for. */
#include "sm/cabling/identify.h"

#include <sys/param.h>

#include "sm/base/memory.h"

/* The nameless switch to which most of a planned node's cables lead. */
struct claim {
	struct planned_node *planned;
	const struct node *node;
	uint32_t votes;
};

const struct port *identified_port(const struct identities *identities,
				   const struct planned_end *end)
{
	const struct planned_node *planned = end->name ? &identities->nodes[end->node] : NULL;
	const struct node *node = planned ? planned->node : NULL;

	if (!node || end->port > node->port_count)
		return NULL;
	if (end->port)
		return &node->ports[end->port];
	return node->port_count == 1 ? &node->ports[1] : planned->namesakes.port;
}

static void gather_cables(struct identities *identities, const struct cabling_plan *plan)
{
	for (size_t i = 0; i < plan->cable_count; i++) {
		const struct planned_end *ends = plan->cables[i].ends;

		for (int side = 0; side < 2 && ends[side].name; side++) {
			struct planned_node *planned = &identities->nodes[ends[side].node];

			planned->name = planned->name ? planned->name : ends[side].name;
			planned->top_port = MAX(planned->top_port, ends[side].port);
			if (ends[!side].name)
				*APPEND(planned->cables, planned->cable_count) =
					(struct end_pair){ &ends[side], &ends[!side] };
		}
	}
}

static void identify_by_name(struct identities *identities, struct planned_node *planned)
{
	uint64_t guid;

	planned->is_guid = name_is_guid(planned->name, &guid);
	planned->namesakes = name_index_find(&identities->index, planned->name);
	const struct node *node = planned->namesakes.only;

	/* A server that is planned with more ports than its one adapter has is short of others. */
	if (!node || (planned->namesakes.are_one_server &&
		      MAX(planned->cable_count, planned->top_port) > node->port_count))
		return;
	planned->node = node;
	identities->owners[node->index] = planned;
}

static bool is_sought(const struct planned_node *planned)
{
	return !planned->node && !planned->namesakes.count && !planned->is_guid &&
	       planned->cable_count <= MAX_PORTS;
}

/* The free nameless switch at the planned port of this cable, if its far end is known. */
static const struct node *vote_of(const struct identities *identities,
				  const struct planned_end *far, const struct planned_end *near)
{
	const struct port *found = live_peer(identified_port(identities, far));

	if (!found || found->number != near->port || !is_switch(found->node) ||
	    identities->owners[found->node->index])
		return NULL;
	return is_nameless(&identities->index, found->node) ? found->node : NULL;
}

/* `tally` is by node index, and is left all zero. With a tie, the claim has no node. */
static struct claim count_votes(const struct identities *identities, struct planned_node *planned,
				uint32_t *tally)
{
	struct claim claim = { .planned = planned };
	const struct node *votes[MAX_PORTS];
	size_t count = 0;

	for (size_t i = 0; i < planned->cable_count; i++) {
		const struct node *node =
			vote_of(identities, planned->cables[i].far, planned->cables[i].near);

		if (!node)
			continue;
		votes[count++] = node;
		if (++tally[node->index] >= claim.votes) {
			claim.node = tally[node->index] > claim.votes ? node : NULL;
			claim.votes = tally[node->index];
		}
	}
	while (count)
		tally[votes[--count]->index] = 0;
	return claim;
}

static int strongest_first(const void *a, const void *b)
{
	const struct claim *x = a, *y = b;

	return x->votes != y->votes ? compare_u64(y->votes, x->votes)
				    : (x->planned > y->planned) - (x->planned < y->planned);
}

struct waiting {
	struct claim *claims;
	size_t count;
	bool *is_listed; /* by the plan's numbers */
};

static void enlist(struct waiting *waiting, const struct identities *identities, uint32_t number)
{
	if (waiting->is_listed[number] || !is_sought(&identities->nodes[number]))
		return;
	waiting->is_listed[number] = true;
	APPEND(waiting->claims, waiting->count)->planned = &identities->nodes[number];
}

static void grant(struct identities *identities, const struct claim *claim, struct waiting *next)
{
	struct planned_node *planned = claim->planned;

	if (!claim->node || identities->owners[claim->node->index])
		return;
	planned->node = claim->node;
	planned->by_place = true;
	identities->owners[claim->node->index] = planned;
	for (size_t i = 0; i < planned->cable_count; i++)
		enlist(next, identities, planned->cables[i].far->node);
}

/*
 * Unmanaged switches have no names, so they are known by their cables: the leaves by their hosts,
 * then the spines by the leaves. A vote keeps a few wrong cables from misnaming a whole switch.
 */
static void identify_by_place(struct identities *identities, const struct fabric *fabric)
{
	struct waiting next = { .is_listed = allocate(identities->count, sizeof(bool)) };
	uint32_t *tally = allocate(fabric->node_count, sizeof(*tally));

	for (uint32_t number = 0; number < identities->count; number++)
		enlist(&next, identities, number);
	while (next.count) {
		struct waiting now = next;

		next.claims = NULL;
		next.count = 0;
		for (size_t i = 0; i < now.count; i++) {
			struct planned_node *planned = now.claims[i].planned;

			next.is_listed[planned - identities->nodes] = false;
			if (is_sought(planned))
				now.claims[i] = count_votes(identities, planned, tally);
		}
		sort(now.claims, now.count, sizeof(*now.claims), strongest_first);
		for (size_t i = 0; i < now.count; i++)
			grant(identities, &now.claims[i], &next);
		free(now.claims);
	}
	free(next.is_listed);
	free(tally);
}

void identities_find(struct identities *identities, const struct cabling_plan *plan,
		     const struct fabric *fabric)
{
	identities->count = plan->node_count;
	ALLOCATE(identities->nodes, plan->node_count);
	ALLOCATE(identities->owners, fabric->node_count);
	name_index_build(&identities->index, fabric);
	gather_cables(identities, plan);
	for (uint32_t number = 0; number < identities->count; number++)
		identify_by_name(identities, &identities->nodes[number]);
	identify_by_place(identities, fabric);
}

void identities_free(struct identities *identities)
{
	for (uint32_t number = 0; number < identities->count; number++)
		free(identities->nodes[number].cables);
	free(identities->nodes);
	free(identities->owners);
	name_index_free(&identities->index);
}
