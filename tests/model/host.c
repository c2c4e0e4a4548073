/*
 * A Linux host with IPoIB. It asks the moment its port turns Active, repeats while there is
 * silence, and joins again only when host_restart is called. It takes any error as final, as the
 * RDMA CM and SRP do; IPoIB itself would try a join again, with pauses that keep growing.
 */
#include "tests/model/private.h"

#define PATH_INTERVAL (100 * MILLISECONDS)
#define JOIN_INTERVAL (300 * MILLISECONDS)

enum { TRIES = 10, CLASS_TRIES = 4, HIGHEST_RATE_CODE = 23, FULL_MEMBER = 1 };
enum { MASK_BROADCAST = 0x10083, MASK_GROUP = 0x173f7, MASK_LEAVE = 0x10003, MASK_PATH = 0x340c };

/* Offsets into an MCMemberRecord and a PathRecord. */
enum { MC_PORT = 16, MC_QKEY = 32, MC_MLID = 36, MC_MTU = 38, MC_PKEY = 40 };
enum { MC_RATE = 42, MC_SL = 44, MC_STATE = 48 };
enum { PATH_DGID = 8, PATH_SGID = 24, PATH_DLID = 40, PATH_SLID = 42, PATH_COUNT = 49 };
enum { PATH_HOP_LIMIT = 47, PATH_PKEY = 50, PATH_MTU = 54, PATH_RATE = 55, PATH_LIFE = 56 };

static const struct model_query idle = { .due = NEVER };

static uint16_t interface_pkey(const struct model_port *port)
{
	return port->set.pkeys[0] | 0x8000;
}

static void start_query(struct model_port *port, struct model_query *query, uint64_t delay)
{
	struct model *model = model_of(port);
	struct model_timer *timer = &port->host->timer;

	*query = (struct model_query){ model->now + delay, TID_FLAG | ++model->own->serial, 0 };
	if (!timer->place || query->due < timer->at)
		timer_set(model, timer, query->due);
}

/* After ten tries the query has timed out, and IPoIB starts another a second later. */
static void send_query(struct model_port *port, struct model_query *query, struct model_mad *mad,
		       uint64_t interval)
{
	query->due = model_of(port)->now + interval;
	if (++query->tries % TRIES == 0)
		query->due += SECONDS;
	if (query->tries > TRIES && query->tries % TRIES == 1)
		port->host->timeouts++;
	client_send(mad, query->tid);
}

static void send_membership(struct model_port *port, struct model_membership *group)
{
	const struct model_membership *broadcast = port->host->groups;
	uint64_t mask = group->leaving       ? MASK_LEAVE
			: group == broadcast ? MASK_BROADCAST
					     : MASK_GROUP;
	uint8_t record[sizeof(group->record)] = { 0 };

	if (mask == MASK_GROUP)
		memcpy(record, broadcast->record, sizeof(record));
	memcpy(record, group->mgid, 16);
	put_gid(record + MC_PORT, port);
	put_be(record + MC_MLID, 2, 0);
	put_be(record + MC_PKEY, 2, interface_pkey(port));
	record[MC_STATE] = group->join_state;
	send_query(port, &group->query,
		   model_sa_request(port, group->leaving ? UMAD_SA_METHOD_DELETE : UMAD_METHOD_SET,
				    UMAD_SA_ATTR_MCMEMBER_REC, mask, record, sizeof(record)),
		   JOIN_INTERVAL);
}

static bool is_joined(const struct model_port *port)
{
	return port->host && port->host->groups->mlid;
}

/* A host hears of others by ARP, so it asks only for those that are in its broadcast group. */
static struct model_port *choose_target(struct model_port *port)
{
	struct model *model = model_of(port);
	struct model_port *other = model->hosts[model_random(model, model->host_count)];

	return is_joined(other) && interface_pkey(other) == interface_pkey(port) &&
			       (other->set.pkeys[0] | port->set.pkeys[0]) & 0x8000
		       ? other
		       : port;
}

static void send_path_query(struct model_port *port)
{
	struct model_host *host = port->host;
	uint8_t record[sizeof(host->last_path)] = { 0 };

	if (!host->path_target)
		host->path_target = choose_target(port);
	put_gid(record + PATH_DGID, host->path_target);
	put_gid(record + PATH_SGID, port);
	record[PATH_COUNT] = 1;
	put_be(record + PATH_PKEY, 2, interface_pkey(port));
	send_query(port, &host->path_query,
		   model_sa_request(port, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, MASK_PATH, record,
				    sizeof(record)),
		   PATH_INTERVAL);
}

static void send_class_query(struct model_port *port)
{
	struct model_query *query = &port->host->class_query;

	send_query(port, query,
		   model_sa_request(port, UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, 0, NULL, 0),
		   2 * SECONDS);
	if (query->tries == CLASS_TRIES)
		query->due = NEVER;
}

static uint64_t sooner_of(uint64_t time, const struct model_query *query)
{
	return query->due < time ? query->due : time;
}

static void tick(struct model *model, void *subject)
{
	struct model_port *port = subject;
	struct model_host *host = port->host;

	if (host->class_query.due <= model->now)
		send_class_query(port);
	if (host->path_query.due <= model->now)
		send_path_query(port);
	uint64_t next = sooner_of(host->class_query.due, &host->path_query);

	for (size_t i = 0; i < host->group_count; i++) {
		if (host->groups[i].query.due <= model->now)
			send_membership(port, &host->groups[i]);
		next = sooner_of(next, &host->groups[i].query);
	}
	timer_set(model, &host->timer, next);
}

static void drop_group(struct model_host *host, struct model_membership *group)
{
	*group = host->groups[--host->group_count];
}

void host_restart(struct model_port *port)
{
	struct model_host *host = port->host;

	if (!host)
		return;
	host->prefix = port->set.prefix;
	host->class_query = host->path_query = idle;
	host->path_target = NULL;
	for (size_t i = host->group_count; i-- > 0;) {
		host->groups[i].mlid = host->groups[i].refusal = 0;
		host->groups[i].query = idle;
		if (host->groups[i].leaving)
			drop_group(host, &host->groups[i]);
	}
	if (port->state != PORT_ACTIVE)
		return;
	put_be(host->groups->mgid, 4, 0xff12401b);
	put_be(host->groups->mgid + 4, 2, interface_pkey(port));
	put_be(host->groups->mgid + 12, 4, UINT32_MAX);
	start_query(port, &host->groups->query, 0);
	start_query(port, &host->class_query, SECONDS);
}

static struct model_membership *add_group(struct model_host *host, uint8_t join_state)
{
	host->groups = resized(host->groups, (host->group_count + 1) * sizeof(*host->groups));
	host->groups[host->group_count] =
		(struct model_membership){ .join_state = join_state, .query = idle };
	return &host->groups[host->group_count++];
}

void model_host_on(struct model_port *port)
{
	if (port->host)
		return;
	port->host = zeroed(sizeof(*port->host));
	port->host->timer = (struct model_timer){ .fire = tick, .subject = port };
	add_group(port->host, FULL_MEMBER);
	host_restart(port);
}

void model_hosts_on(struct model *model)
{
	for (size_t i = 0; i < model->host_count; i++)
		EACH_PORT(port, model->hosts[i]->node)
			model_host_on(port);
}

const struct model_membership *model_membership(const struct model_port *port, const uint8_t *mgid)
{
	for (size_t i = 0; port->host && i < port->host->group_count; i++)
		if (!memcmp(port->host->groups[i].mgid, mgid, 16))
			return &port->host->groups[i];
	return NULL;
}

void model_join(struct model_port *port, const uint8_t *mgid, uint8_t join_state)
{
	/* The kernel has one request at a time for a group. */
	if (model_membership(port, mgid))
		return;
	model_host_on(port);
	struct model_membership *group = add_group(port->host, join_state);

	memcpy(group->mgid, mgid, 16);
	if (is_joined(port))
		start_query(port, &group->query, 0);
}

void model_leave(struct model_port *port, const uint8_t *mgid)
{
	struct model_membership *group = (struct model_membership *)model_membership(port, mgid);

	if (!group || group == port->host->groups || group->leaving)
		return;
	group->leaving = true;
	group->mlid = 0;
	if (is_joined(port))
		start_query(port, &group->query, 0);
	else
		drop_group(port->host, group);
}

void model_resolve(struct model_port *port, struct model_port *target)
{
	model_host_on(port);
	port->host->paths_wanted = 1;
	port->host->path_target = target;
	start_query(port, &port->host->path_query, 0);
}

/* The kernel holds each further local member's request against the reply, exactly. */
static bool is_like_broadcast(const uint8_t *record, const uint8_t *broadcast)
{
	return !memcmp(record + MC_QKEY, broadcast + MC_QKEY, 4) &&
	       !memcmp(record + MC_MTU, broadcast + MC_MTU, MC_RATE + 1 - MC_MTU) &&
	       !memcmp(record + MC_SL, broadcast + MC_SL, 4);
}

static void take_join(const struct model_mad *mad, struct model_membership *group)
{
	struct model_port *port = mad->to;
	struct model_host *host = port->host;
	const uint8_t *record = mad->bytes + AT_RECORD;

	group->query = idle;
	group->refusal = mad_status(mad);
	if (group->refusal) {
		host->refusals++;
		return;
	}
	host->joins++;
	memcpy(group->record, record, sizeof(group->record));
	group->mlid = get_be(record + MC_MLID, 2);
	group->granted_by = mad->sender->own->life;
	group->granted_in = mad->sender->own->reign;
	if (memcmp(record, group->mgid, 16) != 0 || get_be(record + MC_PORT + 8, 8) != port->guid ||
	    group->mlid < FIRST_MLID || !get_be(record + MC_QKEY, 4) || record[MC_MTU] >> 6 != 2 ||
	    get_be(record + MC_PKEY, 2) != interface_pkey(port) ||
	    !(record[MC_STATE] & group->join_state) ||
	    !is_like_broadcast(record, host->groups->record))
		violate(model_of(port), RULE_BAD_REPLY, "%s got an incomplete reply to a join",
			port->node->name);
	if (group != host->groups)
		return;
	for (size_t i = 1; i < host->group_count; i++)
		start_query(port, &host->groups[i].query, 0);
	host->paths_wanted = model_of(port)->host_paths;
	if (host->paths_wanted)
		start_query(port, &host->path_query, 0);
}

static const char *path_error(struct model_port *port, struct model_port *target,
			      const uint8_t *path)
{
	static const uint16_t gbps[HIGHEST_RATE_CODE + 1] = {
		0,  0,   2,   10, 30,  5,   20,  40, 60, 80,  120, 14,
		56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600, 800
	};
	struct journey there = { .dlid = get_be(path + PATH_DLID, 2), .pkey = port->set.pkeys[0] };
	unsigned int rate = path[PATH_RATE] & 63, mtu = path[PATH_MTU] & 63;

	if (rate > HIGHEST_RATE_CODE || !gbps[rate] || mtu < 1 || mtu > 5)
		return "a rate or MTU that the host does not know";
	if (!owns_lid(port, get_be(path + PATH_SLID, 2)) ||
	    (target->set.lid && !owns_lid(target, there.dlid)))
		return "a wrong LID";
	if (get_be(path + PATH_SGID + 8, 8) != port->guid ||
	    get_be(path + PATH_DGID + 8, 8) != target->guid ||
	    (get_be(path + PATH_PKEY, 2) | 0x8000) != interface_pkey(port))
		return "a wrong GID or P_Key";
	if (path[PATH_HOP_LIMIT])
		return "a hop limit, which makes the host add a GRH";
	if (target != port && !(path[PATH_LIFE] & 63))
		return "no packet life, from which the host derives its timeouts";
	if (travel(port, &there) && (mtu > there.mtu || gbps[rate] > there.gbps) &&
	    !path_may_be_outdated(model_of(port), &there))
		return "more than the route can carry";
	return NULL;
}

static void take_path(const struct model_mad *mad)
{
	struct model_port *port = mad->to;
	struct model_host *host = port->host;
	struct model_port *target = host->path_target;

	if (mad_status(mad)) {
		host->refusals++;
		if (is_joined(target) &&
		    target->host->groups->granted_in == mad->sender->own->reign &&
		    model_reaches(port, target, port->set.pkeys[0]) &&
		    !refusal_is_excused(port, target))
			violate(model_of(port), RULE_HOST_REFUSED,
				"%s was refused a path to %s with status %#x", port->node->name,
				target->node->name, mad_status(mad));
	} else {
		memcpy(host->last_path, mad->bytes + AT_RECORD, sizeof(host->last_path));
		const char *error = path_error(port, target, host->last_path);

		host->paths_resolved++;
		if (error)
			violate(model_of(port), RULE_BAD_PATH, "the path from %s to %s has %s",
				port->node->name, target->node->name, error);
	}
	host->path_target = NULL;
	host->path_query = idle;
	if (--host->paths_wanted)
		start_query(port, &host->path_query, 0);
}

void host_receive(const struct model_mad *mad)
{
	struct model_host *host = mad->to->host;
	uint32_t tid = get_be(mad->bytes + AT_TID + 4, 4);

	/* IPoIB outlasts the refusals of a kernel whose manager has ended. */
	if (!host || !mad->sender)
		return;
	stir(model_of(mad->to));
	if (tid == host->class_query.tid) {
		host->class_query = idle;
		if (mad_status(mad))
			violate(model_of(mad->to), RULE_HOST_REFUSED, "ClassPortInfo was refused");
	} else if (tid == host->path_query.tid && host->path_target) {
		take_path(mad);
	}
	for (size_t i = 0; i < host->group_count; i++) {
		struct model_membership *group = &host->groups[i];

		if (tid == group->query.tid && group->leaving)
			drop_group(host, group);
		else if (tid == group->query.tid)
			take_join(mad, group);
	}
}
