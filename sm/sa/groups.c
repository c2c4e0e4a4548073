/* Multicast groups and their members. A group lasts while it is configured or has a full member. */
#include "sm/sa/groups.h"

#include <search.h>

#include "sm/sa/state.h"

enum { MAX_GROUPS = 1 << 17 };

static int by_mgid(const void *a, const void *b)
{
	return memcmp(a, b, GID_SIZE);
}

struct group *group_find(const struct sa *sa, const uint8_t *mgid)
{
	struct group **found = tfind(mgid, &sa->groups.by_mgid, by_mgid);

	return found ? *found : NULL;
}

static unsigned int index_of(const struct group *group)
{
	return be16toh(group->record.mlid) - LID_LIMIT;
}

struct group *group_after(const struct sa *sa, const struct group *group)
{
	const struct groups *groups = &sa->groups;
	struct group *next = group ? LIST_NEXT(group, link) : NULL;

	for (size_t index = group ? index_of(group) + 1 : 0; !next && index < groups->mlid_end;
	     index++)
		next = LIST_FIRST(&groups->mlids[index].groups);
	return next;
}

struct group *group_create(struct sa *sa, const member_record *record, const struct port *founder,
			   const char **why_not)
{
	struct groups *groups = &sa->groups;

	if (founder && groups->count >= MAX_GROUPS) {
		*why_not = "the subnet has too many groups";
		return NULL;
	}
	int index = mlid_assign(sa, record->mgid, founder, why_not);

	if (index == NO_MLID)
		return NULL;
	struct group *group = allocate(1, sizeof(*group));

	group->record = *record;
	group->record.mlid = htobe16(LID_LIMIT + index);
	group->serial = ++groups->last_serial;
	or_die(tsearch(group, &groups->by_mgid, by_mgid));
	LIST_INSERT_HEAD(&groups->mlids[index].groups, group, link);
	groups->count++;
	group->configured = !founder;
	mlid_store(sa, index);
	reports_group_changed(sa, group, UMAD_SM_MGID_CREATED_TRAP);
	return group;
}

struct membership *member_find(const struct sa_client *client, const struct group *group)
{
	uint64_t *key = index_find(&client->memberships_by_group, group->serial);

	return key ? OWNER_OF(key, struct membership, group_serial) : NULL;
}

struct membership *member_add(struct sa *sa, struct sa_client *client, struct group *group)
{
	struct membership *member = allocate(1, sizeof(*member));

	member->group_serial = group->serial;
	member->group = group;
	member->port = client->port;
	LIST_INSERT_HEAD(&group->members, member, in_group);
	LIST_INSERT_HEAD(&client->memberships, member, in_client);
	index_add(&client->memberships_by_group, &member->group_serial);
	group->member_count++;
	client->membership_count++;
	sa->groups.member_count++;
	attachment_make(sa->multicast, &member->attachment, index_of(group), client->port);
	return member;
}

static void remove_member(struct sa *sa, struct membership *member)
{
	struct sa_client *client = service_of(member->port)->client;

	attachment_end(sa->multicast, &member->attachment);
	LIST_REMOVE(member, in_group);
	LIST_REMOVE(member, in_client);
	index_remove(&client->memberships_by_group, &member->group_serial);
	member->group->member_count--;
	client->membership_count--;
	sa->groups.member_count--;
	free(member);
}

static void end_if_deserted(struct sa *sa, struct group *group)
{
	struct groups *groups = &sa->groups;
	struct membership *member, *next;

	if (group->configured || group->full_count)
		return;
	LIST_FOREACH_SAFE(member, &group->members, in_group, next)
		remove_member(sa, member);
	reports_group_changed(sa, group, UMAD_SM_MGID_DESTROYED_TRAP);
	tdelete(group, &groups->by_mgid, by_mgid);
	LIST_REMOVE(group, link);
	groups->count--;
	mlid_release(sa, index_of(group));
	free(group);
}

void member_set_state(struct sa *sa, struct membership *member, uint8_t state)
{
	struct group *group = member->group;

	group->full_count -= (member->state & FULL_STATES) != 0;
	group->full_count += (state & FULL_STATES) != 0;
	member->state = state;
	attachment_listen(sa->multicast, &member->attachment, state & RECEIVING_STATES);
	if (!state)
		remove_member(sa, member);
	end_if_deserted(sa, group);
}

void groups_leave_all(struct sa *sa, struct sa_client *client)
{
	struct membership *member, *next;

	LIST_FOREACH_SAFE(member, &client->memberships, in_client, next)
		member_set_state(sa, member, 0);
}

void groups_detach(struct sa *sa, struct sa_client *client)
{
	struct membership *member;

	LIST_FOREACH(member, &client->memberships, in_client) {
		attachment_end(sa->multicast, &member->attachment);
		member->attachment = (struct attachment){ 0 };
	}
}

void groups_reattach(struct sa *sa, struct sa_client *client)
{
	struct membership *member;

	LIST_FOREACH(member, &client->memberships, in_client) {
		attachment_make(sa->multicast, &member->attachment, index_of(member->group),
				client->port);
		attachment_listen(sa->multicast, &member->attachment,
				  member->state & RECEIVING_STATES);
	}
}

static void expel(struct sa *sa, struct membership *member)
{
	/* A host that is given the key back before it has noticed the loss would not join again. */
	service_ask_to_reregister(member->port);
	member_set_state(sa, member, 0);
}

void groups_follow_pkeys(struct sa *sa, struct port *port)
{
	struct sa_client *client = service_of(port)->client;
	struct membership *member, *next;

	if (!client || !sa->open || !pkeys_are_known(port))
		return;
	LIST_FOREACH_SAFE(member, &client->memberships, in_client, next)
		if (!group_admits(member->group, port))
			expel(sa, member);
}

void groups_expel_outsiders(struct sa *sa)
{
	struct sa_client *client;

	if (!sa->groups.partitions_changed)
		return;
	sa->groups.partitions_changed = false;
	LIST_FOREACH(client, &sa->clients, link)
		groups_follow_pkeys(sa, client->port);
}

static member_record configured_record(uint16_t pkey, const struct group_setting *setting)
{
	member_record record = {
		.qkey = htobe32(setting->qkey),
		.mtu = exactly(setting->mtu),
		.tclass = setting->tclass,
		.pkey = htobe16(pkey | PKEY_FULL),
		.rate = exactly(setting->rate),
		.pkt_life = exactly(PACKET_LIFE),
		/* libibumad's own helper overflows an int from SL 8 on. */
		.sl_flow_hop = htobe32((uint32_t)setting->sl << 28 | setting->flow_label << 8),
		.scope_state = umad_sa_mcm_set_scope_state(mgid_scope(setting->mgid), 0),
	};

	memcpy(record.mgid, setting->mgid, GID_SIZE);
	return record;
}

/* Returns whether the group has members that know it by other values. */
static bool configure(struct sa *sa, member_record record)
{
	struct group *group = group_find(sa, record.mgid);
	const struct membership *member;
	const char *why_not;

	if (!group)
		group = group_create(sa, &record, NULL, &why_not);
	if (!group) {
		sa->groups.some_missing = true;
		report(sa->context, SEVERITY_ERROR, EVENT_SA,
		       "cannot create multicast group %s: %s", gid_text(record.mgid).text, why_not);
		return false;
	}
	group->configured = true;
	record.mlid = group->record.mlid;
	if (!memcmp(&record, &group->record, sizeof(record)))
		return false;
	group->record = record;
	LIST_FOREACH(member, &group->members, in_group)
		service_ask_to_reregister(member->port);
	return group->member_count > 0;
}

/*
 * IPoIB asks for its broadcast group's values in all its groups. Those made with the old values
 * would refuse it, and a host that is told to reregister never leaves them, so they must end now.
 */
static void forget_outdated_members(struct sa *sa)
{
	struct sa_client *client;

	LIST_FOREACH(client, &sa->clients, link)
		if (wants_reregistering(sa, client->port))
			groups_leave_all(sa, client);
}

void groups_configure(struct sa *sa)
{
	const struct partition *partition;
	bool changed = false;

	FOR_EACH_GROUP(group, sa)
		group->configured = false;
	sa->groups.some_missing = false;
	change_note(sa->context, CHANGE_FAULT);
	for (size_t i = 0; sa->open && (partition = policy_partition_at(sa->policy, i)); i++)
		for (size_t j = 0; j < partition->group_count; j++)
			changed |= configure(
				sa, configured_record(partition->pkey, &partition->groups[j]));
	if (changed)
		forget_outdated_members(sa);
	for (struct group *group = group_after(sa, NULL), *next; group; group = next) {
		next = group_after(sa, group);
		end_if_deserted(sa, group);
	}
	sa->groups.partitions_changed = true;
}

bool sa_lacks_groups(const struct sa *sa)
{
	return sa->groups.some_missing;
}

void groups_clear(struct sa *sa)
{
	groups_configure(sa);
	mlids_release_unclaimed(sa);
	sa->groups.mlid_end = 0;
}
