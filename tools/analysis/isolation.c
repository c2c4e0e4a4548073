/* Finds the ways between partitions, and the members and switch ports that are not as meant. */
#include "tools/analysis/isolation.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "tools/analysis/naming.h"

struct label partition_label(const struct subnet *subnet, uint16_t pkey)
{
	const struct partition *partition = stated_partition(&subnet->policy, pkey);
	struct label label;

	if (partition)
		snprintf(label.text, sizeof(label.text), "%s", partition->name);
	else
		snprintf(label.text, sizeof(label.text), "0x%04x", pkey_base(pkey));
	return label;
}

static bool is_chosen(const struct isolation *isolation, uint16_t pkey)
{
	return !isolation->chosen || isolation->chosen[pkey_base(pkey)];
}

static bool is_tenant(const struct isolation *isolation, uint16_t pkey)
{
	return is_stated_tenant(&isolation->subnet->policy, pkey);
}

/* Files may overlap their partitions on purpose, so only what concerns a tenant is a fault. */
static enum finding_kind weigh(enum finding_kind kind, bool concerns_tenant)
{
	return concerns_tenant ? kind : FINDING_OVERLAP;
}

static bool is_named_in_full(const struct partition_set *set, uint64_t guid, uint16_t pkey)
{
	const struct partition_member *member = partitions_find_port(set, guid, pkey);

	return member && member->full;
}

static bool belongs(const struct isolation *isolation, const struct port *port, uint16_t pkey)
{
	return pkey_base(pkey) != DEFAULT_PKEY &&
	       (is_tenant(isolation, pkey) ||
		is_named_in_full(isolation->subnet->policy.base, port->guid, pkey));
}

/* A manager's port has to answer every host through the default partition. */
static bool runs_manager(const struct subnet *subnet, const struct port *port)
{
	const json_t *managers = json_object_get(subnet->status, "managers");
	uint64_t guid;

	for (size_t i = 0; i < json_array_size(managers); i++)
		if (text_number(text_in(json_array_get(managers, i), "guid"), &guid) &&
		    guid == port->guid)
			return true;
	return port == subnet->fabric.local;
}

/* The key in that slot; or 0 if there is none, or if another slot has the partition's best. */
static uint16_t key_in_slot(const struct port *port, size_t slot)
{
	uint16_t key = port->pkeys[slot];

	return pkey_base(key) && port_pkey(port, key) == key ? key : 0;
}

static void check_keys(const struct isolation *isolation, const struct port *port,
		       struct findings *findings)
{
	const struct subnet *subnet = isolation->subnet;
	struct port_keys meant;

	stated_keys(&subnet->policy, port, runs_manager(subnet, port), &meant);
	for (size_t slot = 0; slot < port->pkey_count; slot++) {
		uint16_t key = key_in_slot(port, slot);
		bool is_meant = !key || !stated_partition(&subnet->policy, key) ||
				pkey_base(key) == DEFAULT_PKEY;

		for (size_t i = 0; !is_meant && i < meant.count; i++)
			is_meant = meant.keys[i] == key || meant.keys[i] == (key | PKEY_FULL);
		if (!is_meant && is_chosen(isolation, key))
			finding_add(findings, weigh(FINDING_LEAK, is_tenant(isolation, key)), port,
				    0, "%s holds P_Key 0x%04x of %s, and is not meant to",
				    port_label(port).text, key, partition_label(subnet, key).text);
	}
	for (size_t i = 1; i < meant.count; i++)
		if (!port_pkey(port, meant.keys[i]) && is_chosen(isolation, meant.keys[i]))
			finding_add(findings, FINDING_ABSENT_MEMBER, port, 0,
				    "%s is a member of %s, but does not hold its P_Key",
				    port_label(port).text,
				    partition_label(subnet, meant.keys[i]).text);
}

static void note_holder(struct isolation *isolation, const struct port *port,
			struct findings *findings)
{
	uint16_t first = 0;

	for (size_t slot = 0; slot < port->pkey_count; slot++) {
		uint16_t key = key_in_slot(port, slot);
		struct holding *holding = &isolation->by_key[pkey_base(key)];
		struct holder holder = { port, key & PKEY_FULL,
					 key && belongs(isolation, port, key) };

		if (!key || (holding->count && holding->holders[holding->count - 1].port == port) ||
		    (pkey_base(key) == DEFAULT_PKEY && runs_manager(isolation->subnet, port)))
			continue;
		*APPEND(holding->holders, holding->count) = holder;
		holding->full_count += holder.full;
		if (!holder.belongs)
			continue;
		if (first && (is_chosen(isolation, first) || is_chosen(isolation, key)))
			finding_add(findings,
				    weigh(FINDING_TWO_TENANTS,
					  is_tenant(isolation, first) || is_tenant(isolation, key)),
				    port, 0, "%s is in both %s and %s", port_label(port).text,
				    partition_label(isolation->subnet, first).text,
				    partition_label(isolation->subnet, key).text);
		first = first ? first : key;
	}
}

static bool is_running_host(const struct port *port)
{
	return is_attached(port) && is_host(port->node) && is_live(port);
}

/* How the ports that belong to one partition hold some other key. */
struct share {
	size_t count, full_count;
	bool is_open; /* one of them is a full member there without belonging to it */
	bool is_second_home; /* one of them belongs to it too */
};

static bool is_inside(const struct isolation *isolation, const struct port *port, uint16_t pkey)
{
	return port_pkey(port, pkey) && belongs(isolation, port, pkey);
}

static void add_reach(struct isolation *isolation, uint16_t from, uint16_t through,
		      const struct share *share, struct findings *findings)
{
	const struct holding *holding = &isolation->by_key[through];
	struct reach reach = { from, through,
			       share->full_count ? holding->count - share->count
						 : holding->full_count,
			       .is_leak = share->is_open || share->is_second_home };

	for (size_t i = 0; reach.ports && !reach.example && i < holding->count; i++)
		if ((share->full_count || holding->holders[i].full) &&
		    !is_inside(isolation, holding->holders[i].port, from))
			reach.example = holding->holders[i].port;
	if (!reach.example)
		return;
	*APPEND(isolation->reaches, isolation->reach_count) = reach;
	if (share->is_open)
		finding_add(
			findings, weigh(FINDING_LEAK, is_tenant(isolation, from)), NULL,
			reach.ports,
			"the hosts of %s reach %zu other port%s through the %s partition, such as %s",
			partition_label(isolation->subnet, from).text, reach.ports,
			plural(reach.ports), partition_label(isolation->subnet, through).text,
			port_label(reach.example).text);
}

/* `shares` is by P_Key, and all zero before and after. */
static void find_reaches(struct isolation *isolation, uint16_t from, struct share *shares,
			 struct findings *findings)
{
	const struct holding *own = &isolation->by_key[from];
	uint16_t *keys = NULL;
	size_t count = 0;

	for (size_t i = 0; i < own->count; i++) {
		const struct port *port = own->holders[i].port;

		for (size_t slot = 0; own->holders[i].belongs && slot < port->pkey_count; slot++) {
			uint16_t key = key_in_slot(port, slot);
			struct share *share = &shares[pkey_base(key)];

			if (!key || (pkey_base(key) == DEFAULT_PKEY &&
				     runs_manager(isolation->subnet, port)))
				continue;
			if (!share->count++)
				*APPEND(keys, count) = pkey_base(key);
			share->full_count += (key & PKEY_FULL) != 0;
			share->is_open |= (key & PKEY_FULL) && !belongs(isolation, port, key);
			share->is_second_home |=
				pkey_base(key) != from && belongs(isolation, port, key);
		}
	}
	for (size_t i = 0; i < count; i++) {
		add_reach(isolation, from, keys[i], &shares[keys[i]], findings);
		shares[keys[i]] = (struct share){ 0 };
	}
	free(keys);
}

/* Any host that is not checked could forge a tenant's key, so all of them count. */
static void check_enforcement(const struct node *sw, struct findings *findings)
{
	const struct port *first = NULL;
	unsigned int count = 0;

	FOR_EACH_CABLE_PORT(port, sw) {
		if (!faces_host(port) || !is_running_host(port->peer) ||
		    field(port->info, IB_PORT_PART_EN_INB_F))
			continue;
		first = first ? first : port;
		count++;
	}
	if (first)
		finding_add(findings, FINDING_UNENFORCED, first, count,
			    "%s does not check the P_Keys that %s sends%s", port_label(first).text,
			    port_label(first->peer).text,
			    count > 1 ? ", and other ports of that switch do not either" : "");
}

/* The present nodes, by name. */
static json_t *index_names(const struct fabric *fabric)
{
	json_t *names = json_object();

	FOR_EACH_NODE(node, fabric)
		if (node->present && !is_switch(node))
			json_object_set_new(names, node->name, json_integer(node->index));
	return names;
}

static void report_absent(const struct isolation *isolation, const struct partition *partition,
			  uint64_t guid, const json_t *names, struct findings *findings)
{
	const struct fabric *fabric = &isolation->subnet->fabric;
	struct member member = member_with_guid(isolation->subnet->policy.records, guid);
	const struct port *port = fabric_port(fabric, guid);
	const char *name = port && !*member.name ? port->node->name : member.name;
	const json_t *index = json_object_get(names, name);
	const struct node *heir = index ? fabric->nodes[json_integer_value(index)] : NULL;

	if (heir && heir->port_count && (!port || port->node != heir) &&
	    !port_pkey(&heir->ports[1], partition->pkey))
		finding_add(findings, FINDING_REPLACED_MEMBER, &heir->ports[1], 0,
			    "member 0x%016" PRIx64
			    " of %s is absent, and %s is now node 0x%016" PRIx64
			    ", which is no member",
			    guid, partition->name, name, heir->guid);
	else
		finding_add(findings, FINDING_ABSENT_MEMBER, port, 0,
			    "member 0x%016" PRIx64 " of %s%s%s%s is absent", guid, partition->name,
			    *name ? " (" : "", name, *name ? ")" : "");
	free(member.seats);
}

static void check_presence(const struct isolation *isolation, const struct partition_set *set,
			   struct findings *findings)
{
	const struct fabric *fabric = &isolation->subnet->fabric;
	json_t *names = NULL;

	for (size_t i = 0; i < set->member_count; i++) {
		const struct partition_member *member = &set->members[i];
		const struct partition *partition = &set->list[member->partition];
		const struct port *port = fabric_port(fabric, member->guid);

		if (member->kind != MEMBER_PORT || !member->partition ||
		    (port && is_attached(port)) || !is_chosen(isolation, partition->pkey))
			continue;
		names = names ? names : index_names(fabric);
		report_absent(isolation, partition, member->guid, names, findings);
	}
	json_decref(names);
}

void isolation_examine(struct isolation *isolation, const struct subnet *subnet, const bool *chosen,
		       struct findings *findings)
{
	const struct stated_policy *policy = &subnet->policy;
	struct share *shares = allocate(PKEY_FULL, sizeof(*shares));

	*isolation = (struct isolation){ .subnet = subnet, .chosen = chosen };
	ALLOCATE(isolation->by_key, PKEY_FULL);
	FOR_EACH_NODE(node, &subnet->fabric) {
		if (is_switch(node) && policy->base->count + policy->tenants->count > 2)
			check_enforcement(node, findings);
		FOR_EACH_CABLE_PORT(port, node) {
			if (!is_running_host(port))
				continue;
			note_holder(isolation, port, findings);
			check_keys(isolation, port, findings);
		}
	}
	for (unsigned int pkey = 1; pkey < DEFAULT_PKEY; pkey++)
		if (is_chosen(isolation, pkey))
			find_reaches(isolation, pkey, shares, findings);
	check_presence(isolation, policy->base, findings);
	check_presence(isolation, policy->tenants, findings);
	free(shares);
}

void isolation_free(struct isolation *isolation)
{
	for (size_t pkey = 0; pkey < PKEY_FULL; pkey++)
		free(isolation->by_key[pkey].holders);
	free(isolation->by_key);
	free(isolation->reaches);
}
