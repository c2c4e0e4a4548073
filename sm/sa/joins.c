/* MCMemberRecords: who may join, create, leave and see which group. */
#include "sm/sa/state.h"

enum {
	MAX_MEMBERSHIPS_PER_PORT = 1 << 14,
	MAX_MEMBERSHIPS = 1 << 20,
	PROXY_SHARE = 16, /* joins on another port's behalf stop at this fraction of both limits */

	/* Sets of components. */
	MTU = MCM(MTU_SEL) | MCM(MTU),
	RATE = MCM(RATE_SEL) | MCM(RATE),
	LIFE = MCM(LIFE_TIME_SEL) | MCM(LIFE_TIME),
	TO_JOIN = MCM(PORT_GID) | MCM(JOIN_STATE),
	TO_LEAVE = TO_JOIN | MCM(MGID),
	TO_CREATE = TO_JOIN | MCM(QKEY) | MCM(TCLASS) | MCM(PKEY) | MCM(SL) | MCM(FLOW_LABEL),

	SA_SIGNATURE = 0xa01b, /* in an MGID that the SA made up */
	TRANSIENT = 0x10, /* the only flag that an MGID may have */
	PROXY_BIT = 0x80,
};

/* A join, as it is being judged. */
struct join {
	struct query *query;
	const member_record *asked;
	struct sa_client *client; /* the port that is to join, which need not be the asker */
	struct group *group;
	char why_not[160]; /* for the log; empty if the refusal is routine */
};

static const member_record *asked_of(const struct query *query)
{
	return (const member_record *)query->mad.data;
}

static uint8_t state_in(const member_record *record)
{
	return record->scope_state & JOIN_STATE_BITS;
}

static member_record record_of(const struct sa *sa, const struct membership *member)
{
	member_record record = member->group->record;

	gid_of_port(sa, member->port, record.portgid);
	record.scope_state |= member->state;
	record.proxy_join = member->proxy ? PROXY_BIT : 0;
	return record;
}

/* Answers a join or a leave with the state that the member is about to have. */
static void move_to_state(struct query *query, struct membership *member, uint8_t state)
{
	member_record record = record_of(query->sa, member);

	memcpy(record.portgid, asked_of(query)->portgid, GID_SIZE);
	umad_sa_mcm_set_join_state(&record, state);
	query_add(query, &record);
	member_set_state(query->sa, member, state);
}

/* What the request says of the group that is not so, or NULL. */
static const char *difference(const struct query *query, const struct group *group)
{
	const member_record *asked = asked_of(query), *record = &group->record;

	if (query_has(query, MCM(PKEY)) && !group_has_pkey(group, asked->pkey))
		return "P_Key";
	if (query_has(query, MTU) && !selector_allows(SELECT_MTU, asked->mtu, record->mtu))
		return "MTU";
	if (query_has(query, RATE) && !selector_allows(SELECT_RATE, asked->rate, record->rate))
		return "rate";
	if (query_has(query, LIFE) &&
	    !selector_allows(SELECT_LIFE, asked->pkt_life, record->pkt_life))
		return "packet life";
	if (query_has(query, MCM(QKEY)) && asked->qkey != record->qkey)
		return "Q_Key";
	return query_matches(query, record) ? NULL
					    : "SL, TClass, flow label, hop limit, scope or MLID";
}

#define REFUSE(join, status, ...) \
	(snprintf((join)->why_not, sizeof((join)->why_not), __VA_ARGS__), SA_STATUS(status))

static int check_port(struct join *join, const member_record *group)
{
	const struct port *port = join->client->port;
	uint32_t mbps = rate_code_mbps(without_selector(group->rate));
	uint16_t pkey = be16toh(group->pkey);
	struct path link = path_at(port);

	if (!port_pkey(port, pkey) || !port_pkey(join->query->asker->port, pkey))
		return REFUSE(join, REQ_INVALID, "the port lacks P_Key 0x%04x", pkey);
	if (link.mtu < without_selector(group->mtu))
		return REFUSE(join, REQ_INVALID, "its MTU is %u, and the group's is %u",
			      mtu_bytes(link.mtu), mtu_bytes(without_selector(group->mtu)));
	if (link.mbps < mbps && port->number != 0)
		return REFUSE(join, REQ_INVALID, "its rate is %g Gb/s, and the group's is %g Gb/s",
			      link.mbps / 1000.0, mbps / 1000.0);
	return 0;
}

static int check_limits(struct join *join)
{
	unsigned int share = join->client == join->query->asker ? 1 : PROXY_SHARE;

	if (join->client->membership_count >= MAX_MEMBERSHIPS_PER_PORT / share)
		return REFUSE(join, NO_RESOURCES, "the port is in too many groups");
	if (join->query->sa->groups.member_count >= MAX_MEMBERSHIPS / share)
		return REFUSE(join, NO_RESOURCES, "the subnet has too many memberships");
	return 0;
}

static void invent_mgid(const struct query *query, uint8_t *mgid)
{
	const struct sa *sa = query->sa;
	uint64_t serial = sa->groups.last_serial;
	uint8_t scope = query_has(query, MCM(SCOPE)) ? asked_of(query)->scope_state >> 4
						     : UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL;

	mgid[0] = MULTICAST_GID;
	mgid[1] = TRANSIENT | scope;
	put_be(mgid + 2, 2, SA_SIGNATURE);
	put_be(mgid + 4, 8, sa->fabric->subnet_prefix);
	do
		put_be(mgid + 12, 4, ++serial);
	while (mgid_has_mlid(sa, mgid));
}

/* Link-local MGIDs with the SA's signature are ours to make, though a host may bring one back. */
static bool may_choose(const struct sa *sa, const uint8_t *mgid)
{
	if (mgid[0] != MULTICAST_GID || (mgid[1] & 0xf0 & ~TRANSIENT))
		return false;
	return get_be(mgid + 2, 2) != SA_SIGNATURE ||
	       mgid_scope(mgid) != UMAD_SA_MCM_ADDR_SCOPE_LINK_LOCAL || mgid_has_mlid(sa, mgid);
}

/* A new group gets the best MTU and rate that its first member has and asks for. */
static int apply_selectors(struct join *join, member_record *record)
{
	const struct query *query = join->query;
	const struct port *port = join->client->port;
	struct path link = path_at(port);
	uint8_t mtu = link.mtu, rate = rate_for_ports(query->sa, link.mbps, port, port);
	uint8_t life = PACKET_LIFE;

	/* An exact rate is copied from a broadcast group, which no ceiling applies to. */
	if (query_has(query, RATE) && join->asked->rate == exactly(join->asked->rate))
		rate = rate_code_at_most(port->number ? link.mbps : UINT32_MAX);
	if (query_has(query, MTU) && !selector_lower(SELECT_MTU, join->asked->mtu, &mtu))
		return REFUSE(join, REQ_INVALID, "its MTU of %u does not allow the one asked for",
			      mtu_bytes(link.mtu));
	if (query_has(query, RATE) && !selector_lower(SELECT_RATE, join->asked->rate, &rate))
		return REFUSE(join, REQ_INVALID,
			      "its rate of %g Gb/s does not allow the one asked for",
			      link.mbps / 1000.0);
	if (query_has(query, LIFE) && !selector_lower(SELECT_LIFE, join->asked->pkt_life, &life))
		return REFUSE(join, REQ_INVALID, "it asks for too long a packet life");
	record->mtu = exactly(mtu);
	record->rate = exactly(rate);
	record->pkt_life = exactly(life);
	return 0;
}

static int found_group(struct join *join, const member_record *record)
{
	const char *why_not;
	int status = check_port(join, record);

	if (!status)
		status = check_limits(join);
	if (status)
		return status;
	join->group = group_create(join->query->sa, record, join->query->asker->port, &why_not);
	return join->group ? 0 : REFUSE(join, NO_RESOURCES, "%s", why_not);
}

/* After a takeover, a member may join again before the one that created the group does. */
static int create_as_it_was(struct join *join, const uint8_t *mgid)
{
	struct group earlier = { 0 };

	if (!mlid_recall_group(join->query->sa, mgid, &earlier.record) ||
	    difference(join->query, &earlier))
		return REFUSE(join, INSUF_COMPS,
			      "there is no such group, and the request cannot create it");
	return found_group(join, &earlier.record);
}

static int create(struct join *join, const uint8_t *mgid)
{
	struct query *query = join->query;
	member_record record = {
		.qkey = join->asked->qkey,
		.tclass = join->asked->tclass,
		.pkey = join->asked->pkey | htobe16(PKEY_FULL),
		.sl_flow_hop = join->asked->sl_flow_hop,
	};

	/* Older kernels try a send-only join for each packet to a group that nobody listens to. */
	if (!(state_in(join->asked) & FULL_STATES))
		return SA_STATUS(REQ_INVALID);
	if (!query_has(query, TO_CREATE))
		return create_as_it_was(join, mgid);
	if (!query_has(query, MCM(HOP_LIMIT)))
		record.sl_flow_hop &= ~htobe32(0xff);
	memcpy(record.mgid, mgid, GID_SIZE);
	if (gid_is_zero(mgid))
		invent_mgid(query, record.mgid);
	else if (!may_choose(query->sa, mgid))
		return REFUSE(join, REQ_INVALID, "that is not an MGID that a host may choose");
	record.scope_state = umad_sa_mcm_set_scope_state(mgid_scope(record.mgid), 0);

	int status = apply_selectors(join, &record);

	return status ? status : found_group(join, &record);
}

/* A port that joined by itself cannot be moved by another. */
static bool may_change(const struct query *query, const struct membership *member)
{
	return member->port == query->asker->port ||
	       (member->proxy && group_admits(member->group, query->asker->port));
}

static int check_existing(struct join *join)
{
	const struct membership *member = member_find(join->client, join->group);
	const char *different = difference(join->query, join->group);
	int status = check_port(join, &join->group->record);

	if (status)
		return status;
	if (different)
		return REFUSE(join, REQ_INVALID, "it asks for another %s than the group's",
			      different);
	if (member && !may_change(join->query, member))
		return REFUSE(join, REQ_INVALID, "the port that it names has joined by itself");
	return member ? 0 : check_limits(join);
}

static int judge(struct join *join, const uint8_t *mgid)
{
	struct query *query = join->query;
	struct port *port = port_with_gid(query->sa, join->asked->portgid);

	if (!query_has(query, TO_JOIN))
		return REFUSE(join, INSUF_COMPS, "it names no port or no join state");
	if (!gid_is_local(query->sa, join->asked->portgid))
		return REFUSE(join, INVALID_GID, "its GID has another subnet's prefix");
	if (!port || !query_may_see(query, port))
		return REFUSE(join, REQ_INVALID,
			      "no port that it may see has the GID %s, and SR-IOV is not supported",
			      gid_text(join->asked->portgid).text);
	if (!state_in(join->asked))
		return REFUSE(join, REQ_INVALID, "its join state is 0");
	join->client = client_of(query->sa, port);
	if (!join->client)
		return STATUS_NO_REPLY;
	join->group = group_find(query->sa, mgid);
	return join->group ? check_existing(join) : create(join, mgid);
}

static int join_group(struct query *query)
{
	static const uint8_t no_mgid[GID_SIZE];
	struct join join = { .query = query, .asked = asked_of(query) };
	const uint8_t *mgid = query_has(query, MCM(MGID)) ? join.asked->mgid : no_mgid;
	int status = judge(&join, mgid);

	if (join.why_not[0]) {
		query->sa->context->totals.joins_refused++;
		sa_complain(query->sa, query->asker, "may not join %s: %s", gid_text(mgid).text,
			    join.why_not);
	}
	if (status)
		return status;
	struct membership *member = member_find(join.client, join.group);

	if (!member)
		member = member_add(query->sa, join.client, join.group);
	member->proxy = join.client != query->asker;
	move_to_state(query, member, member->state | state_in(join.asked));
	return 0;
}

static struct membership *named_member(const struct query *query, const struct group *group)
{
	const struct port *port = port_with_gid(query->sa, asked_of(query)->portgid);

	return group && port && service_of(port)->client
		       ? member_find(service_of(port)->client, group)
		       : NULL;
}

static int leave_group(struct query *query)
{
	const member_record *asked = asked_of(query);
	struct membership *member = named_member(query, group_find(query->sa, asked->mgid));

	if (!query_has(query, TO_LEAVE))
		return SA_STATUS(INSUF_COMPS);
	if (!member || !may_change(query, member) || !state_in(asked) ||
	    (state_in(asked) & ~member->state))
		return SA_STATUS(REQ_INVALID);
	move_to_state(query, member, member->state & ~state_in(asked));
	return 0;
}

static void offer(struct query *query, member_record record)
{
	const member_record *asked = asked_of(query);

	query->sa->work += WORK_RECORD;
	if ((!query_has(query, MCM(JOIN_STATE)) || state_in(asked) == state_in(&record)) &&
	    (!query_has(query, MCM(PROXY_JOIN)) ||
	     (asked->proxy_join & PROXY_BIT) == record.proxy_join))
		query_add(query, &record);
}

/* An untrusted asker sees the groups and its own memberships, but not who else is in them. */
static void visit_group(struct query *query, const struct group *group)
{
	const struct membership *member;

	query->sa->work += WORK_RECORD;
	if (!group_admits(group, query->asker->port) || difference(query, group))
		return;
	if (query_has(query, MCM(PORT_GID))) {
		member = named_member(query, group);
		if (member && (query->trusted || may_change(query, member)))
			offer(query, record_of(query->sa, member));
	} else if (!query->trusted || !group->member_count) {
		offer(query, group->record);
	} else {
		LIST_FOREACH(member, &group->members, in_group)
			offer(query, record_of(query->sa, member));
	}
}

static int begin(struct query *query)
{
	const struct group *group = group_find(query->sa, asked_of(query)->mgid);

	query->next_lid = LID_LIMIT;
	query->end_lid = LID_LIMIT + query->sa->groups.mlid_end;
	if (query_has(query, MCM(MGID))) {
		query_only(query, NULL);
		if (group)
			visit_group(query, group);
	}
	return 0;
}

const struct record_type member_type = {
	.attribute = UMAD_SA_ATTR_MCMEMBER_REC,
	.size = sizeof(member_record),
	.widths = WIDTHS(128, 128, 32, 16, 2, 6, 8, 16, 2, 6, 2, 6, 4, 20, 8, 4, 4, 1),
	.not_compared = TO_JOIN | MCM(PKEY) | MTU | RATE | LIFE | MCM(PROXY_JOIN),
	.begin = begin,
	.visit_group = visit_group,
	.set = join_group,
	.remove = leave_group,
};
