/* The calls of UFM that only read. Its clients cannot parse a GUID that begins with 0x. */
#include <inttypes.h>
#include <strings.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "tools/analysis/naming.h"
#include "tools/http/exchange.h"
#include "tools/result.h"
#include "tools/source.h"

#define BARE_GUID "%016" PRIx64

enum { KILOBYTE = 1024 };

static bool load(struct exchange *exchange, struct query *query, unsigned int sections)
{
	struct buffer bytes = { 0 };
	bool loaded = begin_query(exchange, query) && query_fetch(query, sections, &bytes) &&
		      (!(sections & SECTION(PARTITIONS)) || query_needs_policy(query));

	buffer_free(&bytes);
	return loaded || reply_error(exchange, STATUS_UNAVAILABLE, "%s", query->problem.text);
}

/* Clients take this call for a test of whether the manager is there. */
void send_version(struct exchange *exchange)
{
	struct query query;

	if (load(exchange, &query, SECTION(STATUS)))
		reply_json(exchange, STATUS_OK,
			   json_pack("{so}", "ufm_release_version",
				     json_sprintf("ibsm-%s",
						  text_in(query.subnet.status, "version"))));
	query_free(&query);
}

static bool is_asked(const char *argument)
{
	return argument && !strcasecmp(argument, "true");
}

static json_t *qos_json(const struct partition *partition, const struct group_setting *group)
{
	return json_pack("{si si so}", "mtu_limit",
			 mtu_bytes(group ? group->mtu : IPOIB_MTU) / KILOBYTE, "service_level",
			 partition->sl, "rate_limit",
			 gbps_json(rate_code_mbps(group ? group->rate : IPOIB_RATE)));
}

static json_t *partition_json(const struct exchange *exchange, const struct partition *partition)
{
	const struct group_setting *group = partition_broadcast_group(partition);

	return json_pack("{ss sb so* so*}", "partition", partition->name, "ip_over_ib",
			 group != NULL, "guids",
			 is_asked(exchange->guids_data) ? json_array() : NULL, "qos_conf",
			 is_asked(exchange->qos_conf) ? qos_json(partition, group) : NULL);
}

static struct label pkey_text(uint16_t pkey)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "0x%x", pkey);
	return label;
}

static const char *membership_name(bool full)
{
	return full ? "full" : "limited";
}

/* Absent ports are listed too, since a client gives away a GUID that it does not find. */
static void add_set(const struct exchange *exchange, json_t *all, const struct partition_set *set,
		    size_t from)
{
	for (size_t i = from; i < set->count; i++)
		json_object_set_new(all, pkey_text(set->list[i].pkey).text,
				    partition_json(exchange, &set->list[i]));
	for (size_t i = 0; is_asked(exchange->guids_data) && i < set->member_count; i++) {
		const struct partition_member *member = &set->members[i];
		json_t *entry =
			json_object_get(all, pkey_text(set->list[member->partition].pkey).text);

		if (member->kind == MEMBER_PORT)
			add_row(json_object_get(entry, "guids"), "{so sb ss}", "guid",
				json_sprintf(BARE_GUID, member->guid), "index0", member->index0,
				"membership", membership_name(member->full));
	}
}

static json_t *partitions_json(const struct exchange *exchange, const struct stated_policy *policy)
{
	json_t *all = json_object();
	struct port_keys keys;

	add_set(exchange, all, policy->base, 0);
	add_set(exchange, all, policy->tenants, 1);
	partitions_keys(policy->base, 0, MEMBER_ADAPTERS, false, &keys);
	json_object_set_new(json_object_get(all, pkey_text(DEFAULT_PKEY).text), "membership",
			    json_string(membership_name(keys.keys[0] & PKEY_FULL)));
	return all;
}

void send_pkeys(struct exchange *exchange)
{
	struct query query;

	if (load(exchange, &query, SECTION(PARTITIONS)))
		reply_json(exchange, STATUS_OK, partitions_json(exchange, &query.subnet.policy));
	query_free(&query);
}

bool read_pkey(struct exchange *exchange, const char *text, size_t length, uint16_t *pkey)
{
	char word[sizeof("0x0000ffff")] = "";
	uint64_t number = 0;

	if (length < sizeof(word))
		memcpy(word, text, length);
	if (!text_number(word, &number) || number > UINT16_MAX || !pkey_base(number))
		return reply_error(exchange, STATUS_BAD_REQUEST,
				   "a pkey is a number from 0x1 to 0x7fff, not \"%.*s\"",
				   (int)length, text);
	*pkey = pkey_base(number);
	return true;
}

static bool load_partition(struct exchange *exchange, struct query *query, uint16_t pkey)
{
	return load(exchange, query, SECTION(PARTITIONS)) &&
	       (stated_partition(&query->subnet.policy, pkey) ||
		reply_error(exchange, STATUS_NOT_FOUND, "no partition has the pkey 0x%x", pkey));
}

bool require_partition(struct exchange *exchange, uint16_t pkey)
{
	struct query query;
	bool exists = load_partition(exchange, &query, pkey);

	query_free(&query);
	return exists;
}

void send_pkey(struct exchange *exchange)
{
	struct query query;
	uint16_t pkey = 0;

	if (!read_pkey(exchange, exchange->rest, strlen(exchange->rest), &pkey))
		return;
	if (load_partition(exchange, &query, pkey)) {
		json_t *all = partitions_json(exchange, &query.subnet.policy);

		reply_json(exchange, STATUS_OK,
			   json_incref(json_object_get(all, pkey_text(pkey).text)));
		json_decref(all);
	}
	query_free(&query);
}

static void add_port(json_t *rows, const struct port *port)
{
	const struct node *node = port->node;
	bool is_up = is_attached(port);

	add_row(rows, "{so so so si ss ss ss ss}", "guid", json_sprintf(BARE_GUID, port->guid),
		"name", json_sprintf(BARE_GUID "_%u", port->guid, port->number), "systemID",
		json_sprintf(BARE_GUID, node->guid), "lid", port->lid, "dname",
		port_label(port).text, "system_name", host_name(node).text, "physical_state",
		is_up ? "Link Up" : "Polling", "logical_state",
		!is_up                                        ? "Down"
		: port->state == PORT_ACTIVE || !port->number ? "Active"
							      : "Initialize");
}

void send_ports(struct exchange *exchange)
{
	const char *type = exchange->sys_type;
	bool hosts = !type || !strcasecmp(type, "Computer"),
	     switches = !type || !strcasecmp(type, "Switch");
	struct query query;

	if (!hosts && !switches) {
		reply_error(exchange, STATUS_BAD_REQUEST, "sys_type is Computer or Switch");
		return;
	}
	if (load(exchange, &query, TOPOLOGY)) {
		json_t *rows = json_array();

		FOR_EACH_NODE(node, &query.subnet.fabric)
			FOR_EACH_PORT(port, node)
				if (port->guid && (is_host(node) ? hosts : switches))
					add_port(rows, port);
		reply_json(exchange, STATUS_OK, rows);
	}
	query_free(&query);
}
