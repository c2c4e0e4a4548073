/* groups and partitions: who may talk with whom. */
#include <arpa/inet.h>
#include <infiniband/umad_sa_mcm.h>

#include "sm/base/memory.h"
#include "sm/control/status.h"
#include "tools/analysis/hostlist.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"

enum { WHO_WIDTH = 60 };

static json_t *hex_json(uint64_t value, int digits)
{
	return json_sprintf("0x%0*llx", digits, (unsigned long long)value);
}

static json_t *member_json(const struct port *port, uint64_t guid, const char *membership)
{
	return json_pack("{ss? so ss}", "name", port ? port_label(port).text : NULL, "guid",
			 guid_json(guid), "membership", membership);
}

static const char *join_state_name(uint8_t state)
{
	if (state & UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER)
		return "full";
	if (state & UMAD_SA_MCM_JOIN_STATE_NON_MEMBER)
		return "non-member";
	return state & UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_NON_MEMBER ? "send-only" : "send-only-full";
}

/* A row that was asked for by name has its members listed beside it. */
static void add_row(struct query *query, json_t *rows, json_t *row, bool named)
{
	json_t *members = json_object_get(row, "members"),
	       *chosen = json_object_get(query->result, "ports");

	if (named)
		json_array_extend(chosen ? chosen : query_list(query, "ports"), members);
	if (named || !query->arguments.count)
		json_array_append(rows, row);
	json_decref(row);
}

static bool expect_match(struct query *query, const json_t *rows, const char *what)
{
	return !query->arguments.count || json_array_size(rows) ||
	       WRONG_CALL(query, "there is no %s %s; `ibsmquery %ss` lists them", what,
			  query->arguments.items[0], what);
}

static json_t *group_row(const struct subnet *subnet, const struct group_record *group,
			 size_t *next_member)
{
	char mgid[INET6_ADDRSTRLEN];
	json_t *members = json_array();

	for (size_t i = 0; i < GET(group->member_count) && *next_member < subnet->member_count;
	     i++) {
		const struct member_record *member = &subnet->members[(*next_member)++];
		uint64_t guid = GET(member->port_guid);

		json_array_append_new(members, member_json(fabric_port(&subnet->fabric, guid), guid,
							   join_state_name(member->join_state)));
	}
	return json_pack("{ss so so so si so si si so}", "mgid",
			 inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)), "mlid",
			 hex_json(GET(group->mlid), 4), "pkey", hex_json(GET(group->pkey), 4),
			 "qkey", hex_json(GET(group->qkey), 8), "mtu", 128 << (group->mtu & 7),
			 "gbps", gbps_json(rate_code_mbps(group->rate)), "sl", group->sl,
			 "member_count", (int)json_array_size(members), "members", members);
}

static bool names_group(const char *text, const struct group_record *group)
{
	uint8_t mgid[sizeof(group->mgid)];
	uint64_t mlid;

	if (inet_pton(AF_INET6, text, mgid) == 1)
		return !memcmp(mgid, group->mgid, sizeof(mgid));
	return text_number(text, &mlid) && mlid == GET(group->mlid);
}

bool run_groups(struct query *query)
{
	const struct subnet *subnet = &query->subnet;
	size_t next_member = 0;

	if (!query_load_from_manager(query, TOPOLOGY | SECTION(GROUPS) | SECTION(MEMBERS)))
		return false;
	json_t *rows = query_list(query, "groups");

	for (size_t i = 0; i < subnet->group_count; i++)
		add_row(query, rows, group_row(subnet, &subnet->groups[i], &next_member),
			query->arguments.count &&
				names_group(query->arguments.items[0], &subnet->groups[i]));
	return expect_match(query, rows, "group");
}

struct roll {
	const struct partition *partition; /* NULL for a key that no partition has */
	json_t *members, *hosts; /* the second as a set of names */
	const struct port *last;
	int full;
};

/* A port may hold a key twice, as a full and a limited member; then it is full. */
static void enrol(struct roll *roll, const struct port *port, bool full)
{
	if (roll->last == port)
		return;
	if (!roll->members) {
		roll->members = json_array();
		roll->hosts = json_object();
	}
	roll->last = port;
	roll->full += full;
	json_array_append_new(roll->members,
			      member_json(port, port->guid, full ? "full" : "limited"));
	if (is_host(port->node))
		add_host_name(roll->hosts, port->node);
}

static void call_rolls(struct roll *rolls, const struct fabric *fabric)
{
	struct node **nodes = nodes_in_order(fabric);

	for (struct node **node = nodes; *node; node++)
		FOR_EACH_PORT(port, *node)
			for (int full = 1; is_attached(port) && full >= 0; full--)
				for (unsigned int i = 0; i < port->pkey_count; i++)
					if ((port->pkeys[i] & ~PKEY_FULL) &&
					    port->pkeys[i] / PKEY_FULL == full)
						enrol(&rolls[port->pkeys[i] & ~PKEY_FULL], port,
						      full);
	free(nodes);
}

bool run_partitions(struct query *query)
{
	const char *wanted = query->arguments.count ? query->arguments.items[0] : "";
	const struct subnet *subnet = &query->subnet;
	uint64_t wanted_key;

	if (!query_load_from_manager(query, TOPOLOGY | SECTION(PARTITIONS) | SECTION(PKEYS)))
		return false;
	struct roll *rolls = allocate(PKEY_FULL, sizeof(*rolls));
	json_t *rows = query_list(query, "partitions");
	bool by_key = text_number(wanted, &wanted_key);

	for (size_t i = 0; i < subnet->partition_count; i++)
		rolls[subnet->partitions[i].pkey].partition = &subnet->partitions[i];
	call_rolls(rolls, &subnet->fabric);
	for (unsigned int i = 0; i < PKEY_FULL; i++) {
		unsigned int pkey = i ? i : DEFAULT_PKEY;
		const struct roll *roll = &rolls[pkey];
		const char *name = roll->partition ? roll->partition->name : NULL;

		if (i == DEFAULT_PKEY || (!name && !roll->members))
			continue;
		add_row(query, rows,
			json_pack("{ss? so si si si so so}", "name", name, "pkey",
				  hex_json(pkey, 4), "sl", name ? roll->partition->sl : 0, "full",
				  roll->full, "limited",
				  (int)json_array_size(roll->members) - roll->full, "hosts",
				  hostlist_json(roll->hosts, query->json ? SIZE_MAX : WHO_WIDTH),
				  "members", roll->members ? roll->members : json_array()),
			by_key ? (wanted_key & ~PKEY_FULL) == pkey
			       : name && *wanted && !strcasecmp(name, wanted));
		json_decref(roll->hosts);
	}
	free(rolls);
	return expect_match(query, rows, "partition");
}
