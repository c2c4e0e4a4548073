/* Multicast groups: their members, and the MLIDs that they go by. */
#include "sm/sa/state.h"

#include <search.h>

enum { MAX_GROUPS = 1 << 17, NO_MLID = -1 };

struct gid_text gid_text(const uint8_t *gid)
{
	struct gid_text text;

	inet_ntop(AF_INET6, gid, text.text, sizeof(text.text));
	return text;
}

static int by_mgid(const void *a, const void *b)
{
	return memcmp(a, b, GID_SIZE);
}

struct group *group_find(const struct sm *sm, const uint8_t *mgid)
{
	struct group **found = tfind(mgid, &sm->sa->groups.by_mgid, by_mgid);

	return found ? *found : NULL;
}

static unsigned int index_of(const struct group *group)
{
	return be16toh(group->record.mlid) - LID_LIMIT;
}

/* Solicited-node groups are ff1S:601b:PKEY::1:ffXX:XXXX, and there is one for each address. */
static void name_of(const uint8_t *mgid, uint8_t *name)
{
	enum { IPV6_SIGNATURE = 0x601b, SOLICITED_NODE = 0x1ff, ADDRESS_BYTES = 3 };

	memcpy(name, mgid, GID_SIZE);
	if (get_be(mgid + 2, 2) == IPV6_SIGNATURE && get_be(mgid + 6, 7) == SOLICITED_NODE)
		memset(name + GID_SIZE - ADDRESS_BYTES, 0, ADDRESS_BYTES);
}

static bool is_free(const struct mlid *mlid)
{
	return mlid->name[0] != MULTICAST_GID;
}

static int mlid_for(const struct groups *groups, const uint8_t *mgid)
{
	uint8_t name[GID_SIZE];

	name_of(mgid, name);
	for (unsigned int index = 0; index < groups->mlid_end; index++)
		if (!memcmp(groups->mlids[index].name, name, GID_SIZE))
			return (int)index;
	return NO_MLID;
}

bool group_has_mlid(const struct sm *sm, const uint8_t *mgid)
{
	return mlid_for(&sm->sa->groups, mgid) != NO_MLID;
}

/*
 * The lowest, so that configured groups get the same at every start. Hosts' groups avoid those
 * that still carry an earlier manager's traffic.
 */
static int free_mlid(struct sm *sm, bool configured)
{
	unsigned int capacity = forest_capacity(&sm->sa->forest);
	int in_use = NO_MLID;

	for (unsigned int index = 0; index < capacity; index++) {
		if (!is_free(&sm->sa->groups.mlids[index]))
			continue;
		if (configured || !tree_is_inherited(&sm->sa->forest, index))
			return (int)index;
		in_use = (int)index;
	}
	return in_use;
}

static void claim_mlid(struct groups *groups, unsigned int index, const uint8_t *mgid,
		       uint16_t founder)
{
	name_of(mgid, groups->mlids[index].name);
	groups->mlids[index].founder = founder;
	groups->mlids_founded[founder]++;
	if (index >= groups->mlid_end)
		groups->mlid_end = index + 1;
}

static void release_mlid(struct sm *sm, struct mlid *mlid)
{
	if (is_free(mlid) || !LIST_EMPTY(&mlid->groups))
		return;
	sm->sa->groups.mlids_founded[mlid->founder]--;
	*mlid = (struct mlid){ 0 };
	if (sm->sa->open)
		sm_save_soon(sm);
}

void groups_recall(struct sm *sm)
{
	struct groups *groups = &sm->sa->groups;
	unsigned int capacity = forest_capacity(&sm->sa->forest);

	for (size_t i = 0; i < sm->stored.group_count; i++) {
		const struct stored_group *stored = &sm->stored.groups[i];
		unsigned int index = (unsigned int)stored->mlid - LID_LIMIT;

		if (index < capacity && stored->mgid[0] == MULTICAST_GID &&
		    is_free(&groups->mlids[index]))
			claim_mlid(groups, index, stored->mgid, 0);
	}
	forest_begin_grace(&sm->sa->forest);
}

void groups_release_unclaimed(struct sm *sm)
{
	for (unsigned int index = 0; index < sm->sa->groups.mlid_end; index++)
		release_mlid(sm, &sm->sa->groups.mlids[index]);
}

void sa_store_groups(struct sm *sm)
{
	const struct groups *groups = &sm->sa->groups;
	struct stored *stored = &sm->stored;

	if (!sm->sa->open)
		return;
	stored->group_count = 0;
	stored->groups = reallocate(stored->groups, groups->mlid_end, sizeof(*stored->groups));
	for (unsigned int index = 0; index < groups->mlid_end; index++)
		if (!is_free(&groups->mlids[index])) {
			struct stored_group *entry = &stored->groups[stored->group_count++];

			memcpy(entry->mgid, groups->mlids[index].name, GID_SIZE);
			entry->mlid = LID_LIMIT + index;
		}
}

static int assign_mlid(struct sm *sm, const uint8_t *mgid, const struct port *founder,
		       const char **why_not)
{
	struct groups *groups = &sm->sa->groups;
	int index = mlid_for(groups, mgid);

	if (index != NO_MLID)
		return index;
	if (founder &&
	    groups->mlids_founded[founder->lid] >= forest_capacity(&sm->sa->forest) / 2) {
		*why_not = "groups made by this port already use half of the switches' MLIDs";
		return NO_MLID;
	}
	index = free_mlid(sm, !founder);
	if (index == NO_MLID) {
		*why_not = "the switches have no MLID left";
		return NO_MLID;
	}
	claim_mlid(groups, index, mgid, founder ? founder->lid : 0);
	sm_save_soon(sm);
	return index;
}

struct group *group_create(struct sm *sm, const struct umad_sa_mcmember_record *record,
			   const struct port *founder, const char **why_not)
{
	struct groups *groups = &sm->sa->groups;

	if (founder && groups->count >= MAX_GROUPS) {
		*why_not = "the subnet has too many groups";
		return NULL;
	}
	int index = assign_mlid(sm, record->mgid, founder, why_not);

	if (index == NO_MLID)
		return NULL;
	struct group *group = allocate(1, sizeof(*group));

	group->record = *record;
	group->record.mlid = htobe16(LID_LIMIT + index);
	group->serial = ++groups->last_serial;
	or_die(tsearch(group, &groups->by_mgid, by_mgid));
	LIST_INSERT_HEAD(&groups->mlids[index].groups, group, link);
	groups->count++;
	reports_group_changed(sm, group, UMAD_SM_MGID_CREATED_TRAP);
	return group;
}

struct membership *member_find(const struct sa_client *client, const struct group *group)
{
	uint64_t *key = index_find(&client->memberships_by_group, group->serial);

	return key ? OWNER_OF(key, struct membership, group_serial) : NULL;
}

struct membership *member_add(struct sm *sm, struct sa_client *client, struct group *group)
{
	struct membership *member = allocate(1, sizeof(*member));

	*member = (struct membership){ .group_serial = group->serial,
				       .group = group,
				       .client = client };
	LIST_INSERT_HEAD(&group->members, member, in_group);
	LIST_INSERT_HEAD(&client->memberships, member, in_client);
	index_add(&client->memberships_by_group, &member->group_serial);
	group->member_count++;
	client->membership_count++;
	sm->sa->groups.member_count++;
	seat_take(&sm->sa->forest, &member->seat, index_of(group), client->port);
	return member;
}

static void remove_member(struct sm *sm, struct membership *member)
{
	seat_leave(&sm->sa->forest, &member->seat);
	LIST_REMOVE(member, in_group);
	LIST_REMOVE(member, in_client);
	index_remove(&member->client->memberships_by_group, &member->group_serial);
	member->group->member_count--;
	member->client->membership_count--;
	sm->sa->groups.member_count--;
	free(member);
}

static void end_if_deserted(struct sm *sm, struct group *group)
{
	struct groups *groups = &sm->sa->groups;

	if (group->configured || group->full_count)
		return;
	for (struct membership *member = LIST_FIRST(&group->members), *next; member;
	     member = next) {
		next = LIST_NEXT(member, in_group);
		remove_member(sm, member);
	}
	reports_group_changed(sm, group, UMAD_SM_MGID_DESTROYED_TRAP);
	tdelete(group, &groups->by_mgid, by_mgid);
	LIST_REMOVE(group, link);
	groups->count--;
	release_mlid(sm, &groups->mlids[index_of(group)]);
	free(group);
}

void member_set_state(struct sm *sm, struct membership *member, uint8_t state)
{
	struct group *group = member->group;

	group->full_count -= (member->state & FULL_STATES) != 0;
	group->full_count += (state & FULL_STATES) != 0;
	member->state = state;
	seat_listen(&sm->sa->forest, &member->seat, state & RECEIVING_STATES);
	if (!state)
		remove_member(sm, member);
	end_if_deserted(sm, group);
}

static void leave_groups(struct sm *sm, struct sa_client *client, bool all)
{
	for (struct membership *member = LIST_FIRST(&client->memberships), *next; member;
	     member = next) {
		next = LIST_NEXT(member, in_client);
		if (all || !group_admits(member->group, client->port))
			member_set_state(sm, member, 0);
	}
}

void groups_leave_all(struct sm *sm, struct sa_client *client)
{
	leave_groups(sm, client, true);
}

void groups_expel_outsiders(struct sm *sm)
{
	struct sa_client *client;

	if (!sm->sa->groups.partitions_changed)
		return;
	sm->sa->groups.partitions_changed = false;
	LIST_FOREACH(client, &sm->sa->clients, link)
		if (client->port->pkeys_known)
			leave_groups(sm, client, false);
}

static void each_group(struct sm *sm, void (*visit)(struct sm *, struct group *))
{
	for (unsigned int index = 0; index < sm->sa->groups.mlid_end; index++) {
		struct group *group = LIST_FIRST(&sm->sa->groups.mlids[index].groups), *next;

		for (; group; group = next) {
			next = LIST_NEXT(group, link);
			visit(sm, group);
		}
	}
}

static void unconfigure(struct sm *sm, struct group *group)
{
	(void)sm;
	group->configured = false;
}

static void configure(struct sm *sm, uint16_t pkey, const struct group_setting *setting)
{
	struct group *group = group_find(sm, setting->mgid);
	const char *why_not;
	struct umad_sa_mcmember_record record = {
		.qkey = htobe32(setting->qkey),
		.mlid = group ? group->record.mlid : 0,
		.mtu = exactly(setting->mtu),
		.tclass = setting->tclass,
		.pkey = htobe16(pkey | PKEY_FULL),
		.rate = exactly(setting->rate),
		.pkt_life = exactly(PACKET_LIFE),
		.sl_flow_hop = htobe32((uint32_t)setting->sl << 28 | setting->flow_label << 8),
		.scope_state = umad_sa_mcm_set_scope_state(setting->mgid[1] & 0xf, 0),
	};

	memcpy(record.mgid, setting->mgid, GID_SIZE);
	if (group)
		group->record = record;
	else
		group = group_create(sm, &record, NULL, &why_not);
	sm->sa->groups.some_missing |= !group;
	if (group)
		group->configured = true;
	else
		report(sm, SEVERITY_ERROR, EVENT_SA, "cannot create multicast group %s: %s",
		       gid_text(setting->mgid).text, why_not);
}

void groups_configure(struct sm *sm, const struct partition *partitions, size_t count)
{
	each_group(sm, unconfigure);
	sm->sa->groups.some_missing = false;
	sm->round.troubles_changed = true;
	for (const struct partition *each = partitions; each < partitions + count; each++)
		for (size_t i = 0; i < each->group_count; i++)
			configure(sm, each->pkey, &each->groups[i]);
	each_group(sm, end_if_deserted);
	sm->sa->groups.partitions_changed = true;
}

bool sa_lacks_groups(const struct sm *sm)
{
	return sm->sa->groups.some_missing;
}

void groups_clear(struct sm *sm)
{
	each_group(sm, unconfigure);
	each_group(sm, end_if_deserted);
	groups_release_unclaimed(sm);
	sm->sa->groups.mlid_end = 0;
}

static void show_group(const struct group *group, void (*visit)(void *, const struct group_facts *),
		       void *context)
{
	const struct umad_sa_mcmember_record *record = &group->record;
	struct group_member *members = allocate(group->member_count, sizeof(*members));
	const struct membership *member;
	struct group_facts facts = {
		.mlid = be16toh(record->mlid),
		.pkey = be16toh(record->pkey),
		.qkey = be32toh(record->qkey),
		.mtu = without_selector(record->mtu),
		.rate = without_selector(record->rate),
		.sl = be32toh(record->sl_flow_hop) >> 28,
		.members = members,
	};

	memcpy(facts.mgid, record->mgid, GID_SIZE);
	LIST_FOREACH(member, &group->members, in_group)
		members[facts.member_count++] =
			(struct group_member){ member->client->port, member->state };
	visit(context, &facts);
	free(members);
}

void sa_each_group(const struct sm *sm, void (*visit)(void *, const struct group_facts *),
		   void *context)
{
	const struct group *group;

	for (unsigned int index = 0; index < sm->sa->groups.mlid_end; index++)
		LIST_FOREACH(group, &sm->sa->groups.mlids[index].groups, link)
			show_group(group, visit, context);
}
