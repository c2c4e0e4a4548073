/* Which group goes by which MLID, and how that outlasts a restart and a takeover. */
#include "sm/sa/state.h"

#include "sm/intent/words.h"

/* Solicited-node groups are ff1S:601b:PKEY::1:ffXX:XXXX, and there is one for each address. */
static void name_of(const uint8_t *mgid, uint8_t *name)
{
	enum { SOLICITED_NODE = 0x1ff, ADDRESS_BYTES = 3 };

	memcpy(name, mgid, GID_SIZE);
	if (get_be(mgid + 2, 2) == IPV6_SIGNATURE && get_be(mgid + 6, 7) == SOLICITED_NODE)
		memset(name + GID_SIZE - ADDRESS_BYTES, 0, ADDRESS_BYTES);
}

static bool is_free(const struct mlid *mlid)
{
	return mlid->name[0] != MULTICAST_GID;
}

static int find_mlid(const struct groups *groups, const uint8_t *mgid)
{
	uint8_t name[GID_SIZE];

	name_of(mgid, name);
	for (unsigned int index = 0; index < groups->mlid_end; index++)
		if (!memcmp(groups->mlids[index].name, name, GID_SIZE))
			return (int)index;
	return NO_MLID;
}

bool mgid_has_mlid(const struct sa *sa, const uint8_t *mgid)
{
	return find_mlid(&sa->groups, mgid) != NO_MLID;
}

/*
 * The lowest that is free, so that configured groups get the same at every start. Hosts' groups
 * take one that still carries an earlier manager's traffic only if there is no other.
 */
static int choose_mlid(struct sa *sa, bool configured)
{
	unsigned int capacity = multicast_capacity(sa->multicast);
	int inherited = NO_MLID;

	for (unsigned int index = 0; index < capacity; index++) {
		if (!is_free(&sa->groups.mlids[index]))
			continue;
		if (configured || !tree_is_inherited(sa->multicast, index))
			return (int)index;
		inherited = (int)index;
	}
	return inherited;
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

/* The values of configured groups are stored with their partitions. */
void mlid_store(struct sa *sa, unsigned int index)
{
	const struct mlid *mlid = &sa->groups.mlids[index];
	const struct group *group = LIST_FIRST(&mlid->groups);
	struct draft draft;

	draft_begin(&draft);
	draft_bytes(&draft, mlid->name, GID_SIZE);
	if (group && !group->configured && !memcmp(group->record.mgid, mlid->name, GID_SIZE))
		draft_bytes(&draft, &group->record, sizeof(group->record));
	draft_store(&draft, sa->context->intent, mlid_key(LID_LIMIT + index).text);
}

bool mlid_recall_group(const struct sa *sa, const uint8_t *mgid, member_record *record)
{
	int index = find_mlid(&sa->groups, mgid);
	uint8_t name[GID_SIZE];
	struct scan scan = { .rest = index == NO_MLID
					     ? NULL
					     : intent_value(sa->context->intent,
							    mlid_key(LID_LIMIT + index).text) };

	if (!scan.rest)
		return false;
	scan_bytes(&scan, name, GID_SIZE);
	scan_bytes(&scan, record, sizeof(*record));
	return !scan.bad && !memcmp(record->mgid, mgid, GID_SIZE);
}

void mlid_release(struct sa *sa, unsigned int index)
{
	struct mlid *mlid = &sa->groups.mlids[index];

	if (is_free(mlid) || !LIST_EMPTY(&mlid->groups))
		return;
	sa->groups.mlids_founded[mlid->founder]--;
	*mlid = (struct mlid){ 0 };
	if (sa->open)
		intent_remove(sa->context->intent, mlid_key(LID_LIMIT + index).text, "");
}

void mlids_recall(struct sa *sa)
{
	struct groups *groups = &sa->groups;
	unsigned int capacity = multicast_capacity(sa->multicast);

	FOR_EACH_RECORD(record, sa->context->intent, RECORD_MLID) {
		struct scan key = scan_key(record), value = scan_value(record);
		unsigned int index = scan_number(&key, PERMISSIVE_LID) - LID_LIMIT;
		uint8_t name[GID_SIZE];

		scan_bytes(&value, name, GID_SIZE);
		if (index < capacity && name[0] == MULTICAST_GID && is_free(&groups->mlids[index]))
			claim_mlid(groups, index, name, 0);
	}
	multicast_begin_grace(sa->multicast);
}

void mlids_release_unclaimed(struct sa *sa)
{
	for (unsigned int index = 0; index < sa->groups.mlid_end; index++)
		mlid_release(sa, index);
}

unsigned int sa_mlid_count(const struct sa *sa)
{
	return sa->groups.mlid_end;
}

void mlids_store_all(struct sa *sa)
{
	for (unsigned int index = 0; index < sa->groups.mlid_end; index++)
		if (!LIST_EMPTY(&sa->groups.mlids[index].groups))
			mlid_store(sa, index);
}

int mlid_assign(struct sa *sa, const uint8_t *mgid, const struct port *founder,
		const char **why_not)
{
	struct groups *groups = &sa->groups;
	int index = find_mlid(groups, mgid);

	if (index != NO_MLID)
		return index;
	if (founder &&
	    groups->mlids_founded[founder->lid] >= multicast_capacity(sa->multicast) / 2) {
		*why_not = "groups made by this port already use half of the switches' MLIDs";
		return NO_MLID;
	}
	index = choose_mlid(sa, !founder);
	if (index == NO_MLID) {
		*why_not = "the switches have no MLID left";
		return NO_MLID;
	}
	claim_mlid(groups, index, mgid, founder ? founder->lid : 0);
	return index;
}
