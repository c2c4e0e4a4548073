/* groups and partitions: who may talk with whom. */
#include <arpa/inet.h>
#include <infiniband/umad_sa_mcm.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "sm/protocol/hostlist.h"
#include "sm/protocol/protocol.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"

enum { HOSTS_WIDTH = 60 };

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

/* Takes over the row. One that the argument names has its members listed beside it. */
static void add_if_wanted(struct query *query, json_t *rows, json_t *row, bool named)
{
	json_t *members = json_object_get(row, "members"),
	       *chosen = json_object_get(query->result, "ports");

	if (named)
		json_array_extend(chosen ? chosen : query_list(query, "ports"), members);
	if (named || !query_argument(query))
		json_array_append(rows, row);
	json_decref(row);
}

static bool expect_match(struct query *query, const json_t *rows, const char *what)
{
	return !query_argument(query) || json_array_size(rows) ||
	       WRONG_CALL(query, "there is no %s %s; `ibsmquery %ss` lists them", what,
			  query_argument(query), what);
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
			 "qkey", hex_json(GET(group->qkey), 8), "mtu", mtu_bytes(group->mtu),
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
	const char *wanted = query_argument(query) ? query_argument(query) : "";
	size_t next_member = 0;

	if (!query_load_from_manager(query, TOPOLOGY | SECTION(GROUPS) | SECTION(MEMBERS)))
		return false;
	json_t *rows = query_list(query, "groups");

	for (size_t i = 0; i < subnet->group_count; i++)
		add_if_wanted(query, rows, group_row(subnet, &subnet->groups[i], &next_member),
			      names_group(wanted, &subnet->groups[i]));
	return expect_match(query, rows, "group");
}

/* The ports that hold one P_Key. */
struct holders {
	const struct partition *partition; /* NULL for a key that no partition has */
	json_t *members; /* a list of rows, or NULL */
	json_t *hosts; /* a set of names */
	const struct port *last;
	int full;
};

/* A port may hold a key twice, as a full and a limited member; then it is full. */
static void add_holder(struct holders *holders, const struct port *port, bool full)
{
	if (holders->last == port)
		return;
	if (!holders->members)
		holders->members = json_array();
	holders->last = port;
	holders->full += full;
	json_array_append_new(holders->members,
			      member_json(port, port->guid, full ? "full" : "limited"));
	if (is_host(port->node))
		hostlist_add(&holders->hosts, host_name(port->node).text);
}

/* `kind` is PKEY_FULL or 0. */
static void add_keys(struct holders *by_key, const struct port *port, uint16_t kind)
{
	for (unsigned int i = 0; is_attached(port) && i < port->pkey_count; i++) {
		uint16_t key = port->pkeys[i] & ~PKEY_FULL;

		if (key && (port->pkeys[i] & PKEY_FULL) == kind)
			add_holder(&by_key[key], port, kind == PKEY_FULL);
	}
}

static struct holders *find_holders(const struct subnet *subnet)
{
	struct holders *by_key = allocate(PKEY_FULL, sizeof(*by_key));
	struct node **nodes = nodes_in_order(&subnet->fabric);

	for (size_t i = 0; i < subnet->partition_count; i++)
		by_key[subnet->partitions[i].pkey].partition = &subnet->partitions[i];
	for (struct node **node = nodes; *node; node++) {
		FOR_EACH_PORT(port, *node) {
			add_keys(by_key, port, PKEY_FULL);
			add_keys(by_key, port, 0);
		}
	}
	free(nodes);
	return by_key;
}

static void list_partition(struct query *query, json_t *rows, uint16_t pkey,
			   const struct holders *holders)
{
	const struct partition *partition = holders->partition;
	const char *name = partition ? partition->name : NULL, *wanted = query_argument(query);
	int limited = (int)json_array_size(holders->members) - holders->full;

	if (!partition && !holders->members)
		return;
	json_t *row = json_pack(
		"{ss? so si si si so so}", "name", name, "pkey", hex_json(pkey, 4), "sl",
		partition ? partition->sl : 0, "full", holders->full, "limited", limited, "hosts",
		hostlist_compress(holders->hosts, query->json ? SIZE_MAX : HOSTS_WIDTH), "members",
		holders->members ? holders->members : json_array());

	add_if_wanted(query, rows, row, wanted && names_partition(wanted, name, pkey));
	json_decref(holders->hosts);
}

bool run_partitions(struct query *query)
{
	if (!query_load_from_manager(query, TOPOLOGY | SECTION(PARTITIONS) | SECTION(PKEYS)))
		return false;
	struct holders *by_key = find_holders(&query->subnet);
	json_t *rows = query_list(query, "partitions");

	list_partition(query, rows, DEFAULT_PKEY, &by_key[DEFAULT_PKEY]);
	for (unsigned int pkey = 1; pkey < DEFAULT_PKEY; pkey++)
		list_partition(query, rows, pkey, &by_key[pkey]);
	free(by_key);
	return expect_match(query, rows, "partition");
}
