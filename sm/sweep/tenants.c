/* The commands that change tenants. Each is checked whole before any record changes. */
#include "sm/sweep/conductor.h"

#include <strings.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "sm/sweep/roll.h"

/* Files count their keys up from 1, so those that we choose stay clear of the low ones. */
enum { FIRST_CHOSEN_PKEY = 0x1000, CHOSEN_PKEYS = DEFAULT_PKEY - FIRST_CHOSEN_PKEY };

#define FROM_EARLIER_MANAGER \
	"P_Key 0x%04x from an earlier manager; to make it a tenant's, add all of them in one command"

#define JOINS_EVERYONE \
	"NOT ISOLATED: the default partition still joins its members to other hosts; configure [partition default] with limited = all, and reload"

/*
 * With no partition configured, the keys that ports were found with stay. A tenant may take one
 * over if no port would lose it, as when a command is repeated whose master died half-way.
 */
static bool is_taken(const struct sm *sm, uint16_t pkey, const struct roll *roll)
{
	const struct partition_set *base = policy_base(sm->policy);
	const struct partition *other = partitions_find(base, pkey);

	if (!other || policy_configured(sm->policy))
		return other;
	for (size_t i = 0; i < base->member_count; i++)
		if (&base->list[base->members[i].partition] == other &&
		    !roll_has(roll, base->members[i].guid))
			return true;
	return false;
}

/*
 * By the name, so that the two sides of a split choose alike. A key that another tenant has had
 * comes last, since a host that was cut off may still hold it.
 */
static uint16_t choose_pkey(const struct sm *sm, const char *name, const struct roll *roll)
{
	const struct intent *intent = sm->context->intent;
	uint16_t used_before = 0;
	struct tenant other;

	if (former_tenant_named(intent, name, &other) && !is_taken(sm, other.pkey, roll))
		return other.pkey;
	for (uint64_t step = 0; step < CHOSEN_PKEYS; step++) {
		uint16_t pkey = FIRST_CHOSEN_PKEY + (tenant_mark(name) + step) % CHOSEN_PKEYS;

		if (is_taken(sm, pkey, roll) || partitions_find(sm->policy->tenants, pkey))
			continue;
		if (!is_tenant_key(intent, pkey))
			return pkey;
		used_before = used_before ? used_before : pkey;
	}
	return used_before;
}

static bool check_names(const struct sm *sm, const struct tenant_change *change,
			struct problem *problem)
{
	const struct partition_set *base = policy_base(sm->policy);
	const struct partition *other = change->pkey ? partitions_find(base, change->pkey) : NULL;

	if (!change->name && !change->pkey)
		return fail(problem, "a partition needs a name or a P_Key");
	if (change->name && !is_tenant_name(change->name))
		return fail(problem, TENANT_NAME_RULE, change->name);
	for (size_t i = 0; change->name && !other && i < base->count; i++)
		if (!strcasecmp(base->list[i].name, change->name) ||
		    (!i && !strcasecmp(change->name, "default")))
			other = &base->list[i];
	if (other != base->list && !policy_configured(sm->policy))
		return true;
	return !other || fail(problem, "partition %s (0x%04x) belongs to the configuration's files",
			      other->name, other->pkey);
}

/* False if the name and the P_Key are not those of one tenant. */
static bool find_tenant(const struct sm *sm, const struct tenant_change *change,
			struct tenant *tenant, bool *exists, struct problem *problem)
{
	const struct intent *intent = sm->context->intent;

	if (!check_names(sm, change, problem))
		return false;
	*exists = (change->name && tenant_named(intent, change->name, tenant)) ||
		  (change->pkey && tenant_with_key(intent, change->pkey, tenant));
	if (*exists && ((change->pkey && change->pkey != tenant->pkey) ||
			(change->name && strcasecmp(change->name, tenant->name) != 0)))
		return fail(problem, "partition %s already has P_Key 0x%04x", tenant->name,
			    tenant->pkey);
	if (*exists)
		return true;
	*tenant = (struct tenant){
		.pkey = change->pkey, .mtu = IPOIB_MTU, .rate = IPOIB_RATE, .ipoib = true
	};
	/* As UFM names it. */
	snprintf(tenant->name, sizeof(tenant->name), "api_pkey_0x%x", change->pkey);
	if (change->name)
		snprintf(tenant->name, sizeof(tenant->name), "%s", change->name);
	return true;
}

static bool prepare_new_tenant(const struct sm *sm, struct tenant *tenant, const struct roll *roll,
			       struct problem *problem)
{
	const struct partition_set *configured = policy_configured(sm->policy);

	if (policy_partition_at(sm->policy, MAX_PARTITIONS - 1))
		return fail(problem, "there are %d partitions already", MAX_PARTITIONS);
	if (!tenant->pkey)
		tenant->pkey = choose_pkey(sm, tenant->name, roll);
	if (is_taken(sm, tenant->pkey, roll))
		return fail(problem, "other ports hold " FROM_EARLIER_MANAGER, tenant->pkey);
	return !(configured && tenant_clashes(tenant, configured, problem)) &&
	       !tenant_clashes(tenant, sm->policy->tenants, problem);
}

static struct port *attached_port(const struct sm *sm, uint64_t guid)
{
	struct port *port = fabric_port(sm->fabric, guid);

	return port && is_attached(port) ? port : NULL;
}

/* A switch port whose table is too small would have to stop enforcing. */
static bool check_room(const struct sm *sm, const struct roll *roll, const struct tenant *tenant,
		       struct problem *problem)
{
	struct port_keys keys;

	if (!intent_has_room(sm->context->intent))
		return fail(problem, "the stored state is full");
	for (size_t i = 0; i < roll->count; i++) {
		const struct port *port = attached_port(sm, roll->guids[i]);
		size_t others = 0;

		if (!port)
			continue;
		policy_keys(sm->policy, port, &keys);
		for (size_t k = 0; k < keys.count; k++)
			others += pkey_base(keys.keys[k]) != tenant->pkey;
		if (others >= pkeys_room(sm->program, port))
			return fail(
				problem,
				"%s and its switch port have room for only %zu P_Keys, and it has as many",
				port_label(port).text, pkeys_room(sm->program, port));
	}
	return true;
}

static void take_settings(struct tenant *tenant, const struct tenant_change *change)
{
	tenant->mtu = change->mtu == NOT_GIVEN ? tenant->mtu : change->mtu;
	tenant->rate = change->rate == NOT_GIVEN ? tenant->rate : change->rate;
	tenant->sl = change->sl == NOT_GIVEN ? tenant->sl : change->sl;
	tenant->ipoib = change->ipoib == NOT_GIVEN ? tenant->ipoib : change->ipoib;
}

static void follow_tenants(struct sm *sm)
{
	policy_follow_tenants(sm->policy);
	service_open(sm->sa);
}

/* Returns whether that was a change. */
static bool seat_port(struct sm *sm, uint64_t guid, const struct tenant *tenant,
		      const struct tenant_change *change)
{
	struct member member = member_with_guid(sm->context->intent, guid);
	struct seat *seat = member_seat(&member, tenant);
	const struct port *port = fabric_port(sm->fabric, guid);

	if (port && (!seat || !*member.name))
		memcpy(member.name, port->node->name, sizeof(member.name));
	/* The latest seat that asks for index 0 gets it. */
	if (seat && change->index0)
		member_unseat(&member, seat);
	if (!seat || change->index0)
		seat = APPEND(member.seats, member.seat_count);
	*seat = (struct seat){ tenant_mark(tenant->name), tenant->pkey, !change->limited,
			       change->index0 };
	bool changed = member_store(sm->context->intent, &member);

	free(member.seats);
	return changed;
}

static bool unseat_port(struct sm *sm, uint64_t guid, const struct tenant *tenant)
{
	struct member member = member_with_guid(sm->context->intent, guid);
	struct seat *seat = member_seat(&member, tenant);

	if (seat)
		member_unseat(&member, seat);
	member_store(sm->context->intent, &member);
	free(member.seats);
	return seat;
}

/* The members as they were given, as far as a line of the log has room. */
static void log_change(struct sm *sm, const struct tenant_change *change,
		       const struct tenant *tenant, const char *what, size_t changed)
{
	char list[EVENT_TEXT_SIZE / 2] = "";
	size_t used = 0, shown = 0, count = json_array_size(change->members);

	for (; shown < count && used + NAME_SIZE + sizeof(" and 65536 more") < sizeof(list);
	     shown++)
		used += sprintf(list + used, " %.*s", NAME_SIZE - 1,
				json_string_value(json_array_get(change->members, shown)));
	if (shown < count)
		snprintf(list + used, sizeof(list) - used, " and %zu more", count - shown);
	report_without_limit(sm->context, "%s: partition %s %s (0x%04x)%s%s%s: %zu port%s changed",
			     change->caller, what, tenant->name, tenant->pkey,
			     change->limited ? " --limited" : "", change->index0 ? " --index0" : "",
			     list, changed, changed == 1 ? "" : "s");
}

/* Takes over the roll, and has only its ports written. */
static struct outcome *put_in_force(struct sm *sm, struct roll *roll, const struct tenant *tenant,
				    bool existed, size_t changed)
{
	size_t absent = 0;

	for (size_t i = 0; i < roll->count; i++) {
		struct port *port = attached_port(sm, roll->guids[i]);

		absent += !port;
		if (port)
			pkeys_update(sm->program, port);
		if (port && port->peer)
			pkeys_update(sm->program, port->peer);
	}
	change_note_because(sm->context, CHANGE_TENANTS, "a partition's change");
	struct outcome *outcome = outcome_open(sm, COMMAND_TENANT);

	outcome->port_guids = roll->guids;
	outcome->port_count = roll->count;
	json_object_update_new(
		outcome->result,
		json_pack("{ss so sb sI sI sI}", "name", tenant->name, "pkey",
			  tenant->pkey ? json_sprintf("0x%04x", tenant->pkey) : json_null(),
			  "existed", existed, "ports", (json_int_t)roll->count, "changed",
			  (json_int_t)changed, "absent", (json_int_t)absent));
	return outcome;
}

/* The manager's own port is a full member of the default partition in any case. */
static bool default_joins_members(const struct sm *sm, const struct roll *roll)
{
	struct port_keys keys;

	partitions_keys(policy_base(sm->policy), 0, MEMBER_ADAPTERS, false, &keys);
	for (size_t i = 0; !(keys.keys[0] & PKEY_FULL) && i < roll->count; i++)
		partitions_keys(policy_base(sm->policy), roll->guids[i], MEMBER_ADAPTERS, false,
				&keys);
	return keys.keys[0] & PKEY_FULL;
}

bool sm_add_to_tenant(struct sm *sm, const struct tenant_change *change, struct problem *problem)
{
	struct intent *intent = sm->context->intent;
	struct roll roll = { 0 };
	struct tenant tenant;
	size_t changed = 0;
	bool exists;

	recording_follow_partitions(sm);
	if (!require_master(sm, problem) || !find_tenant(sm, change, &tenant, &exists, problem) ||
	    !roll_resolve(&roll, sm->fabric, intent, change->members, NULL, problem) ||
	    (!exists && !prepare_new_tenant(sm, &tenant, &roll, problem)) ||
	    !check_room(sm, &roll, &tenant, problem)) {
		free(roll.guids);
		return false;
	}
	bool is_open = default_joins_members(sm, &roll);

	take_settings(&tenant, change);
	for (size_t i = 0; i < roll.count; i++)
		changed += seat_port(sm, roll.guids[i], &tenant, change);
	if (tenant_store(intent, &tenant)) {
		follow_tenants(sm);
		/* All its members must join the group again, with the new values. */
		if (exists)
			tenant_list_members(intent, &tenant, &roll.guids, &roll.count);
		roll_tidy(&roll);
	}
	log_change(sm, change, &tenant, "add", changed);
	struct outcome *outcome = put_in_force(sm, &roll, &tenant, exists, changed);

	if (is_open) {
		outcome_add(outcome, "warnings", JOINS_EVERYONE);
		report(sm->context, SEVERITY_WARNING, EVENT_POLICY,
		       "partition %s is " JOINS_EVERYONE, tenant.name);
	}
	return true;
}

static bool may_hold(const struct port *port, uint16_t pkey)
{
	return port_pkey(port, pkey) || held_by(port)->pkeys.state == HELD_IN_DOUBT;
}

/* An earlier removal may have failed to reach a port, which is no member any more. */
static void add_holders(const struct sm *sm, struct roll *roll, uint16_t pkey)
{
	FOR_EACH_NODE(node, sm->fabric)
		FOR_EACH_PORT(port, node)
			if (is_attached(port) &&
			    (may_hold(port, pkey) || (port->peer && may_hold(port->peer, pkey))))
				*APPEND(roll->guids, roll->count) = port->guid;
}

bool sm_remove_from_tenant(struct sm *sm, const struct tenant_change *change,
			   struct problem *problem)
{
	struct intent *intent = sm->context->intent;
	struct roll roll = { 0 };
	struct tenant tenant;
	size_t changed = 0;
	bool exists;

	recording_follow_partitions(sm);
	if (!require_master(sm, problem) || !find_tenant(sm, change, &tenant, &exists, problem))
		return false;
	if (tenant.pkey && partitions_find(policy_base(sm->policy), tenant.pkey))
		return fail(problem, "ports hold " FROM_EARLIER_MANAGER, tenant.pkey);
	if (!exists && change->name)
		former_tenant_named(intent, change->name, &tenant);
	if (!roll_resolve(&roll, sm->fabric, intent, change->members, &tenant, problem)) {
		free(roll.guids);
		return false;
	}
	if (!change->members && is_tenant_key(intent, tenant.pkey)) {
		tenant_list_members(intent, &tenant, &roll.guids, &roll.count);
		add_holders(sm, &roll, tenant.pkey);
		roll_tidy(&roll);
	}
	for (size_t i = 0; i < roll.count; i++)
		changed += unseat_port(sm, roll.guids[i], &tenant);
	if (exists && !change->members) {
		tenant_erase(intent, &tenant);
		follow_tenants(sm);
	}
	log_change(sm, change, &tenant, "remove", changed);
	json_object_set_new(put_in_force(sm, &roll, &tenant, exists, changed)->result, "known",
			    json_boolean(is_tenant_key(intent, tenant.pkey)));
	return true;
}
