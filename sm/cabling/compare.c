/* Compares a cabling plan with a fabric, and tells each mistake once. */
#include "sm/base/memory.h"
#include "sm/cabling/cabling.h"
#include "sm/cabling/identify.h"
#include "sm/fabric/servers.h"

/* A planned cable, while it is being compared. */
struct check {
	const struct planned_cable *planned;
	const struct port *ports[2]; /* NULL where an end is not one certain port */
	bool settled; /* it is in place, or its difference has been told */
};

struct port_use {
	struct check *check; /* the cable that is planned for it */
	bool told; /* the cable that is in it has a difference already */
};

struct comparer {
	struct cabling_comparison *result;
	struct identities identities;
	struct check *checks;
	struct port_use *ports;
	bool *is_told_absent; /* by the plan's numbers */
};

static struct port_use *use_of(const struct comparer *comparer, const struct port *port)
{
	return &comparer->ports[port_index(&comparer->result->numbering, port)];
}

static struct planned_node *node_at(const struct comparer *comparer, const struct check *check,
				    int side)
{
	return &comparer->identities.nodes[check->planned->ends[side].node];
}

static bool is_cable(const struct check *check)
{
	return check->planned->ends[1].name;
}

static bool is_absent(const struct planned_node *planned)
{
	return !planned->namesakes.count && !planned->by_place;
}

static const char *borrowed_name(const struct comparer *comparer, const struct node *node)
{
	const struct planned_node *owner = comparer->identities.owners[node->index];

	return owner && owner->by_place ? owner->name : NULL;
}

static struct named_end found_end(const struct comparer *comparer, const struct port *port)
{
	if (!port)
		return (struct named_end){ 0 };
	struct planned_end as_planned = { .name = (char *)borrowed_name(comparer, port->node),
					  .port = port->number };

	return (struct named_end){ port,
				   as_planned.name ? planned_label(&as_planned) : port_label(port),
				   port->number };
}

static struct named_end end_as_planned(const struct comparer *comparer, const struct check *check,
				       int side)
{
	const struct planned_end *end = &check->planned->ends[side];

	if (check->ports[side] || !end->name)
		return found_end(comparer, check->ports[side]);
	return (struct named_end){ NULL, planned_label(end), end->port };
}

static struct wrong_cable seen_from(const struct comparer *comparer, const struct check *check,
				    int side)
{
	return (struct wrong_cable){ check->planned, end_as_planned(comparer, check, side),
				     end_as_planned(comparer, check, !side),
				     found_end(comparer, live_peer(check->ports[side])) };
}

static struct cabling_difference *tell(struct comparer *comparer, enum difference_kind kind,
				       struct check *check, int side)
{
	struct cabling_comparison *result = comparer->result;
	struct cabling_difference *difference = APPEND(result->differences, result->count);

	difference->kind = kind;
	difference->cable = seen_from(comparer, check, side);
	check->settled = true;
	return difference;
}

static int side_of(const struct check *check, const struct port *port)
{
	return check->ports[0] != port;
}

static bool lacks_port(const struct comparer *comparer, const struct check *check, int side)
{
	const struct planned_end *end = &check->planned->ends[side];
	const struct node *node = end->name ? node_at(comparer, check, side)->node : NULL;

	return node && end->port > node->port_count;
}

/* Two rows for one port, which the sheet's reader could not know for the same. */
static void settle_repeat(struct comparer *comparer, struct check *check, int side,
			  const struct check *earlier)
{
	int earlier_side = side_of(earlier, check->ports[side]);
	const struct port *far = check->ports[!side], *earlier_far = earlier->ports[!earlier_side];
	bool same = far == earlier_far && is_cable(check) == is_cable(earlier);

	if (is_cable(check) && is_cable(earlier)) {
		const struct planned_node *mine = node_at(comparer, check, !side);
		const struct planned_node *theirs = node_at(comparer, earlier, !earlier_side);

		if (!far && !earlier_far)
			same = mine == theirs || (is_absent(mine) && is_absent(theirs));
		else if (!far)
			same = namesakes_include(&mine->namesakes, earlier_far->node);
		else if (!earlier_far)
			same = namesakes_include(&theirs->namesakes, far->node);
	}
	check->settled = true;
	if (same)
		comparer->result->planned -= is_cable(check);
	else
		tell(comparer, DIFFERENCE_CONFLICT, check, side)->other =
			seen_from(comparer, earlier, earlier_side);
}

static void take_ports(struct comparer *comparer, struct check *check)
{
	comparer->result->planned += is_cable(check);
	for (int side = 0; side < 2; side++)
		check->ports[side] =
			identified_port(&comparer->identities, &check->planned->ends[side]);
	for (int side = 0; side < 2 && !check->settled; side++) {
		const struct port *port = check->ports[side];

		if (lacks_port(comparer, check, side))
			tell(comparer, DIFFERENCE_NO_PORT, check, side);
		else if (port && use_of(comparer, port)->check)
			settle_repeat(comparer, check, side, use_of(comparer, port)->check);
	}
	for (int side = 0; side < 2 && !check->settled; side++)
		if (check->ports[side])
			use_of(comparer, check->ports[side])->check = check;
}

/* Before its host has an operating system, an adapter can be known only by where it hangs. */
static bool adopt_adapter(struct comparer *comparer, struct planned_node *planned,
			  const struct node *node)
{
	struct planned_node **owner = &comparer->identities.owners[node->index];

	if (planned->is_guid || (planned->namesakes.count && !planned->namesakes.are_one_server) ||
	    is_switch(node) || !is_nameless(&comparer->identities.index, node) ||
	    (*owner && *owner != planned))
		return false;
	*owner = planned;
	planned->by_place = true;
	comparer->result->by_place++;
	return true;
}

/* Whether that port will do for an end which is not one certain port. Counts it if so. */
static bool accept_end(struct comparer *comparer, const struct check *check, int side,
		       const struct port *port)
{
	struct planned_node *planned = node_at(comparer, check, side);
	unsigned int number = check->planned->ends[side].port;

	if (planned->node)
		return port->node == planned->node;
	/* Nothing says how a site numbers the ports of a whole server. */
	bool is_server = planned->namesakes.are_one_server ||
			 (!planned->namesakes.count && !strchr(planned->name, ' '));

	if (number && number != port->number && !is_server)
		return false;
	if (!namesakes_include(&planned->namesakes, port->node))
		return adopt_adapter(comparer, planned, port->node);
	comparer->result->by_shared_name++;
	return true;
}

static void settle_if_in_place(struct comparer *comparer, struct check *check)
{
	int side = !check->ports[0];
	const struct port *found = live_peer(check->ports[side]);

	if (!is_cable(check)) {
		check->settled =
			!found && (check->ports[0] || is_absent(node_at(comparer, check, 0)));
		return;
	}
	if (!found || !(check->ports[!side] ? found == check->ports[!side]
					    : accept_end(comparer, check, !side, found)))
		return;
	check->settled = true;
	comparer->result->in_place++;
	if (!use_of(comparer, found)->check)
		use_of(comparer, found)->check = check;
}

/* Of a server's adapters, the one that is meant is likely the one that is in a wrong port. */
static void choose_adapter(struct comparer *comparer, struct check *check)
{
	int side = check->ports[0] != NULL;
	const struct port *known = check->ports[!side], *best = NULL;

	if (!is_cable(check) || !known || check->ports[side])
		return;
	const struct namesakes *adapters = &node_at(comparer, check, side)->namesakes;
	int best_score = 0;

	if (!adapters->are_one_server || adapters->count > MAX_ADAPTERS)
		return;
	for (size_t i = 0; i < adapters->count; i++) {
		FOR_EACH_CABLE_PORT(port, adapters->entries[i].node) {
			const struct port *peer = live_peer(port);

			if (!peer || use_of(comparer, port)->check)
				continue;
			int score = 2 * (peer->node == known->node) +
				    (use_of(comparer, peer)->check != NULL);

			best = score > best_score ? port : best;
			best_score = score > best_score ? score : best_score;
		}
	}
	check->ports[side] = best;
	if (best)
		use_of(comparer, best)->check = check;
}

/* The unsettled cable that is planned for that port, or NULL. */
static struct check *open_check(const struct comparer *comparer, const struct port *port)
{
	struct check *check = port ? use_of(comparer, port)->check : NULL;

	return check && !check->settled && is_cable(check) ? check : NULL;
}

static void mark_told(struct comparer *comparer, const struct port *port)
{
	use_of(comparer, port)->told = use_of(comparer, port->peer)->told = true;
}

static bool has_untold_cable(const struct comparer *comparer, const struct port *port)
{
	return live_peer(port) && !use_of(comparer, port)->told;
}

/* A cable is seen from its adapter, as that end is seldom the wrong one. */
static int host_side(const struct check *check)
{
	return check->ports[1] && !is_switch(check->ports[1]->node);
}

static bool are_in_one_box(const struct port *a, const struct port *b)
{
	struct label server = server_name(a->node);

	return a->node == b->node ||
	       (server.text[0] && !strcmp(server.text, server_name(b->node).text));
}

static void tell_if_swapped(struct comparer *comparer, struct check *check)
{
	int side = host_side(check);
	const struct port *at = check->ports[side], *expected = check->ports[!side];
	struct check *other = open_check(comparer, live_peer(at));

	if (!expected || !other || other == check)
		return;
	int other_side = !side_of(other, at->peer);
	const struct port *other_at = other->ports[other_side];

	if (live_peer(other_at) != expected)
		return;
	mark_told(comparer, at);
	mark_told(comparer, other_at);
	/* Either pair of plugs can be exchanged, and two in one box spare pulling the cables. */
	bool turn = !are_in_one_box(expected, at->peer) && are_in_one_box(at, other_at);

	tell(comparer, DIFFERENCE_SWAPPED, check, side ^ turn)->other =
		seen_from(comparer, other, other_side ^ turn);
	other->settled = true;
}

static bool has_absent_end(const struct comparer *comparer, const struct check *check)
{
	return is_absent(node_at(comparer, check, 0)) || is_absent(node_at(comparer, check, 1));
}

/* Goes on to the cable whose port this one has taken, so that a row of shifted ones reads alike. */
static void tell_moves(struct comparer *comparer, struct check *check, int side)
{
	while (check && !has_absent_end(comparer, check) &&
	       has_untold_cable(comparer, check->ports[side])) {
		const struct port *found = check->ports[side]->peer;

		tell(comparer, DIFFERENCE_MOVED, check, side)->occupant =
			found_end(comparer, live_peer(check->ports[!side]));
		mark_told(comparer, found);
		check = open_check(comparer, found);
		side = check && !side_of(check, found);
	}
}

static void tell_if_host_moved(struct comparer *comparer, struct check *check)
{
	const struct port *port = check->ports[host_side(check)];

	if (is_cable(check) && port && !is_switch(port->node))
		tell_moves(comparer, check, host_side(check));
}

static void tell_if_moved(struct comparer *comparer, struct check *check)
{
	if (is_cable(check))
		tell_moves(comparer, check, !has_untold_cable(comparer, check->ports[0]));
}

static void tell_absence(struct comparer *comparer, struct check *check, int side)
{
	bool *told = &comparer->is_told_absent[check->planned->ends[side].node];

	if (*told)
		return;
	*told = true;
	struct cabling_difference *difference = tell(comparer, DIFFERENCE_NO_NODE, check, !side);

	difference->absent = node_at(comparer, check, side)->name;
	difference->cable_count = node_at(comparer, check, side)->cable_count;
	if (!has_untold_cable(comparer, check->ports[!side]))
		difference->cable.found = (struct named_end){ 0 };
}

/* An absent node is best told of at a port that is there to be looked at. */
static void tell_if_far_end_is_absent(struct comparer *comparer, struct check *check)
{
	int side = check->ports[0] != NULL;

	if (is_cable(check) && check->ports[!side] && is_absent(node_at(comparer, check, side)))
		tell_absence(comparer, check, side);
}

static void tell_the_rest(struct comparer *comparer, struct check *check)
{
	if (is_cable(check) && has_absent_end(comparer, check)) {
		for (int side = 0; side < 2; side++)
			if (is_absent(node_at(comparer, check, side)))
				tell_absence(comparer, check, side);
	} else if (!check->ports[0] && !check->ports[1]) {
		tell(comparer, DIFFERENCE_AMBIGUOUS, check, 0);
	} else if (is_cable(check)) {
		/* A cable that is in either port has been told of as another's. */
		tell(comparer, DIFFERENCE_NO_CABLE, check, !check->ports[0])->cable.found =
			(struct named_end){ 0 };
	} else if (has_untold_cable(comparer, check->ports[0])) {
		mark_told(comparer, check->ports[0]);
		tell(comparer, DIFFERENCE_EXTRA_CABLE, check, 0);
	}
}

static int by_line(const void *a, const void *b)
{
	const struct wrong_cable *x = &((const struct cabling_difference *)a)->cable;
	const struct wrong_cable *y = &((const struct cabling_difference *)b)->cable;
	int order = compare_u64(x->planned->line, y->planned->line);

	return order ? order : strcmp(x->expected.label.text, y->expected.label.text);
}

static void start(struct comparer *comparer, const struct cabling_plan *plan,
		  const struct fabric *fabric)
{
	identities_find(&comparer->identities, plan, fabric);
	comparer->result->numbering = number_ports(fabric);
	ALLOCATE(comparer->ports, comparer->result->numbering.count);
	ALLOCATE(comparer->is_told_absent, plan->node_count);
	ALLOCATE(comparer->checks, plan->cable_count);
	for (size_t i = 0; i < plan->cable_count; i++)
		comparer->checks[i].planned = &plan->cables[i];
}

static void finish(struct comparer *comparer, const struct fabric *fabric)
{
	struct cabling_comparison *result = comparer->result;

	sort(result->differences, result->count, sizeof(*result->differences), by_line);
	ALLOCATE(result->names, fabric->node_count);
	FOR_EACH_NODE(node, fabric)
		result->names[node->index] = borrowed_name(comparer, node);
	ALLOCATE(result->by_port, result->numbering.count);
	for (size_t i = 0; i < result->numbering.count; i++)
		if (comparer->ports[i].check)
			result->by_port[i] = comparer->ports[i].check->planned;
	identities_free(&comparer->identities);
	free(comparer->checks);
	free(comparer->ports);
	free(comparer->is_told_absent);
}

struct cabling_comparison cabling_compare(const struct cabling_plan *plan,
					  const struct fabric *fabric)
{
	/* Each goes over all the cables that those before it have left unsettled. */
	static void (*const passes[])(struct comparer *, struct check *) = {
		take_ports,
		settle_if_in_place,
		choose_adapter,
		tell_if_swapped,
		tell_if_host_moved,
		tell_if_moved,
		tell_if_far_end_is_absent,
		tell_the_rest,
	};
	struct cabling_comparison comparison = { 0 };
	struct comparer comparer = { .result = &comparison };

	start(&comparer, plan, fabric);
	for (size_t pass = 0; pass < COUNT(passes); pass++)
		for (size_t i = 0; i < plan->cable_count; i++)
			if (!comparer.checks[i].settled)
				passes[pass](&comparer, &comparer.checks[i]);
	finish(&comparer, fabric);
	return comparison;
}

const struct planned_cable *planned_cable_at(const struct cabling_comparison *comparison,
					     const struct port *port)
{
	return comparison->by_port[port_index(&comparison->numbering, port)];
}

void cabling_comparison_free(struct cabling_comparison *comparison)
{
	free(comparison->differences);
	free(comparison->names);
	free(comparison->by_port);
	free(comparison->numbering.first);
	*comparison = (struct cabling_comparison){ 0 };
}
