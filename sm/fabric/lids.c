/* Decides which LIDs each port has, and remembers them for ports that are away. */
#include "sm/fabric/lids.h"

#include "sm/base/memory.h"

void guid2lid_init(struct guid2lid *cache)
{
	*cache = (struct guid2lid){ .owner = allocate(LID_LIMIT, sizeof(*cache->owner)) };
}

void guid2lid_free(struct guid2lid *cache)
{
	index_clear(&cache->by_guid);
	free(cache->owner);
	cache->owner = NULL;
}

uint16_t guid2lid_find(const struct guid2lid *cache, uint64_t guid)
{
	const uint64_t *first = index_find(&cache->by_guid, guid);

	return first ? first - cache->owner : 0;
}

void guid2lid_mark(struct guid2lid *cache, unsigned int lid, bool unstored)
{
	cache->marks[lid / 64] &= ~(UINT64_C(1) << lid % 64);
	cache->marks[lid / 64] |= (uint64_t)unstored << lid % 64;
	cache->changed |= unstored;
}

void guid2lid_erase(struct guid2lid *cache, uint64_t guid)
{
	unsigned int lid = guid2lid_find(cache, guid);

	if (!lid)
		return;
	index_remove(&cache->by_guid, &cache->owner[lid]);
	guid2lid_mark(cache, lid, true);
	for (; lid < LID_LIMIT && cache->owner[lid] == guid; lid++)
		cache->owner[lid] = 0;
}

static bool guid2lid_has(const struct guid2lid *cache, uint64_t guid, unsigned int lid,
			 unsigned int end)
{
	return guid2lid_find(cache, guid) == lid && cache->owner[end - 1] == guid &&
	       (end == LID_LIMIT || cache->owner[end] != guid);
}

void guid2lid_enter(struct guid2lid *cache, uint64_t guid, uint16_t lid, uint8_t lmc)
{
	unsigned int end = lid + (1U << lmc);

	if (guid2lid_has(cache, guid, lid, end))
		return;
	guid2lid_erase(cache, guid);
	for (unsigned int each = lid; each < end; each++)
		guid2lid_erase(cache, cache->owner[each]);
	for (unsigned int each = lid; each < end; each++)
		cache->owner[each] = guid;
	index_add(&cache->by_guid, &cache->owner[lid]);
	guid2lid_mark(cache, lid, true);
}

uint32_t lids_capacity(const struct fabric *fabric)
{
	uint32_t capacity = LID_LIMIT;

	FOR_EACH_SWITCH(node, fabric)
		if (node->present && switch_lid_capacity(node) < capacity)
			capacity = switch_lid_capacity(node);
	return capacity;
}

struct assignment {
	struct fabric *fabric;
	struct guid2lid *cache;
	uint8_t lmc;
	uint32_t capacity;
	struct port **waiting;
	size_t waiting_count;
	struct port **claimants; /* those of them that show a LID, or have had one */
	size_t claimant_count;
	struct port **unread; /* those whose running neighbour has not shown its LID */
	size_t unread_count;
};

/* Whose LIDs a port may take. */
enum claim { CLAIM_UNOWNED, CLAIM_FROM_ABSENT };

static bool is_free_for(const struct assignment *job, const struct port *port, unsigned int lid,
			enum claim claim)
{
	const struct port *holder = job->fabric->by_lid[lid];
	uint64_t owner = job->cache->owner[lid];

	return (claim == CLAIM_FROM_ABSENT || !owner || owner == port->guid) &&
	       !(holder && is_attached(holder));
}

static bool try_lid(struct assignment *job, struct port *port, unsigned int lid, enum claim claim)
{
	uint8_t lmc = is_switch(port->node) ? 0 : job->lmc;
	unsigned int count = 1U << lmc;

	if (port->lid || !lid || lid % count || lid + count > job->capacity)
		return false;
	for (unsigned int i = 0; i < count; i++)
		if (!is_free_for(job, port, lid + i, claim))
			return false;
	for (unsigned int i = 0; i < count; i++)
		if (job->fabric->by_lid[lid + i])
			fabric_set_lid(job->fabric, job->fabric->by_lid[lid + i], 0, 0);
	fabric_set_lid(job->fabric, port, lid, lmc);
	guid2lid_enter(job->cache, port->guid, lid, lmc);
	if (port->fault == FAULT_NO_LID)
		port->fault = FAULT_NONE;
	return true;
}

/* Where a port is cabled, as the key by which it waits for a LID. */
struct place {
	bool is_on_leaf, has_claim;
	unsigned int number;
	uint64_t switch_guid;
	struct port *port;
};

/* Leaves come first, each with its adapters by port and then itself. */
static int by_place(const void *first, const void *second)
{
	const struct place *a = first, *b = second;

	if (a->is_on_leaf != b->is_on_leaf)
		return b->is_on_leaf - a->is_on_leaf;
	return a->switch_guid != b->switch_guid ? compare_u64(a->switch_guid, b->switch_guid)
						: compare_u64(a->number, b->number);
}

static struct place place_of(const struct assignment *job, struct port *port)
{
	const struct node *sw = port->number ? port->peer->node : port->node;

	return (struct place){ switch_has_hosts(sw),
			       lid_shown(port) || guid2lid_find(job->cache, port->guid),
			       port->number ? port->peer->number : MAX_PORTS + 1U, sw->guid, port };
}

static void list_waiting(struct assignment *job)
{
	struct place *places = NULL;

	FOR_EACH_NODE(node, job->fabric)
		FOR_EACH_END_PORT(port, node)
			if (is_attached(port) && !port->lid && port->guid && !lid_is_unread(port))
				*APPEND(places, job->waiting_count) = place_of(job, port);
	sort(places, job->waiting_count, sizeof(*places), by_place);
	ALLOCATE(job->waiting, job->waiting_count);
	for (size_t i = 0; i < job->waiting_count; i++) {
		job->waiting[i] = places[i].port;
		if (places[i].has_claim)
			*APPEND(job->claimants, job->claimant_count) = places[i].port;
	}
	free(places);
}

/*
 * A LID that may be carrying traffic outranks guid2lid, which can be older than another manager's
 * work. Of two ports with one LID, its cached owner keeps it.
 */
static void keep_live_lids(struct assignment *job, enum claim claim)
{
	for (size_t i = 0; i < job->claimant_count; i++)
		if (is_live(job->claimants[i]))
			try_lid(job, job->claimants[i], lid_shown(job->claimants[i]), claim);
}

/* Routes into a switch say nothing of who has a LID, and a switch gets more than one host's. */
static bool is_sole_route(const struct port *out, unsigned int lid, uint8_t lmc)
{
	const struct node *sw = out->node;
	unsigned int count = 0;

	if (!is_switch(sw) || switch_port_for(sw, lid) != out->number)
		return false;
	for (uint32_t each = 0; each < sw->tables->lft_size; each++)
		count += switch_port_for(sw, each) == out->number;
	return count <= 1U << lmc;
}

/* Whether the LFTs show that another manager has given that LID to a host which does not answer. */
static bool is_routed_to_unread(const struct assignment *job, const struct port *port,
				unsigned int lid)
{
	const struct port *socket = port->number ? port->peer : port;
	uint8_t out = is_switch(socket->node) ? switch_port_for(socket->node, lid) : ROUTE_NO_PORT;

	/* Routes to the port itself may cross an unresponsive switch, so its own switch decides. */
	if (out == ROUTE_NO_PORT || out == socket->number)
		return false;
	for (size_t i = 0; i < job->unread_count; i++)
		if (is_sole_route(job->unread[i], lid, job->lmc))
			return true;
	return false;
}

static void keep_idle_lids(struct assignment *job)
{
	for (size_t i = 0; i < job->claimant_count; i++) {
		struct port *port = job->claimants[i];
		unsigned int lid = guid2lid_find(job->cache, port->guid);

		if (!port->lid && !is_routed_to_unread(job, port, lid))
			try_lid(job, port, lid, CLAIM_UNOWNED);
	}
	for (size_t i = 0; i < job->claimant_count; i++)
		try_lid(job, job->claimants[i], lid_shown(job->claimants[i]), CLAIM_UNOWNED);
}

static void give_new_lids(struct assignment *job, unsigned int first, enum claim claim)
{
	/* Switches take single LIDs, and so fill the gaps that aligned ranges leave. */
	unsigned int next_single = first, next_range = first;

	for (size_t i = 0; i < job->waiting_count; i++) {
		struct port *port = job->waiting[i];
		unsigned int *next = is_switch(port->node) && job->lmc ? &next_single : &next_range;

		while (!port->lid && *next < job->capacity)
			try_lid(job, port, (*next)++, claim);
	}
}

/* If some ports may have to go without, it must not be those that all the others depend on. */
static void serve_vital_ports(struct assignment *job)
{
	if (job->fabric->top_lid + (job->waiting_count << job->lmc) < job->capacity)
		return;
	unsigned int next = 1;

	for (size_t i = 0; i < job->waiting_count; i++) {
		struct port *port = job->waiting[i];

		while ((is_switch(port->node) || port == job->fabric->local) && !port->lid &&
		       next < job->capacity)
			try_lid(job, port, next++, CLAIM_UNOWNED);
	}
}

/* Lists the ports whose neighbour is running, but has not answered, so that its LID is unknown. */
static void list_unread(struct assignment *job)
{
	FOR_EACH_NODE(node, job->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			struct port *near = port->peer ? port->peer : port;
			bool is_unread = port->peer ? lid_is_unread(port)
						    : port->fault == FAULT_UNRESPONSIVE_NEIGHBOUR;

			if (is_unread && near->state == PORT_ACTIVE && near->node->present)
				*APPEND(job->unread, job->unread_count) = near;
		}
	}
}

static struct assignment assignment_for(struct fabric *fabric, struct guid2lid *cache, uint8_t lmc)
{
	return (struct assignment){
		.fabric = fabric, .cache = cache, .lmc = lmc, .capacity = lids_capacity(fabric)
	};
}

static void keep_all_live_lids(struct assignment *job)
{
	list_waiting(job);
	keep_live_lids(job, CLAIM_UNOWNED);
	keep_live_lids(job, CLAIM_FROM_ABSENT);
}

static void end_assignment(struct assignment *job)
{
	free(job->waiting);
	free(job->claimants);
	free(job->unread);
}

void lids_note(struct fabric *fabric, struct guid2lid *cache, uint8_t lmc)
{
	struct assignment job = assignment_for(fabric, cache, lmc);

	keep_all_live_lids(&job);
	end_assignment(&job);
}

void lids_keep(struct fabric *fabric, struct guid2lid *cache, uint8_t lmc, struct lid_queue *queue)
{
	struct assignment job = assignment_for(fabric, cache, lmc);

	keep_all_live_lids(&job);
	if (job.claimant_count || fabric->inherited_top)
		list_unread(&job);
	keep_idle_lids(&job);
	serve_vital_ports(&job);
	lid_queue_clear(queue);
	/* A node that does not answer may be running with any LID that the last master routed. */
	queue->spared_top = job.unread_count ? fabric->inherited_top : 0;
	for (size_t i = 0; i < job.waiting_count; i++)
		if (!job.waiting[i]->lid)
			*APPEND(queue->guids, queue->count) = job.waiting[i]->guid;
	end_assignment(&job);
}

void lids_give(struct fabric *fabric, struct guid2lid *cache, uint8_t lmc, struct lid_queue *queue,
	       size_t most)
{
	struct assignment job = assignment_for(fabric, cache, lmc);

	while (queue->served < queue->count && job.waiting_count < most) {
		struct port *port = fabric_port(fabric, queue->guids[queue->served++]);

		if (port)
			*APPEND(job.waiting, job.waiting_count) = port;
	}
	if (queue->spared_top)
		give_new_lids(&job, queue->spared_top + 1U, CLAIM_UNOWNED);
	give_new_lids(&job, 1, CLAIM_UNOWNED);
	/* Those of departed ports go last: hosts may still have them cached. */
	give_new_lids(&job, 1, CLAIM_FROM_ABSENT);
	for (size_t i = 0; i < job.waiting_count; i++)
		if (!job.waiting[i]->lid)
			job.waiting[i]->fault = FAULT_NO_LID;
	end_assignment(&job);
	if (queue->served == queue->count)
		lid_queue_clear(queue);
}

void lid_queue_clear(struct lid_queue *queue)
{
	free(queue->guids);
	*queue = (struct lid_queue){ 0 };
}
