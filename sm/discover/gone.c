/* Keeps absent nodes and lost cables in the intent, so that they are missed until they are
 * forgotten. */
#include "sm/discover/internal.h"

#include "sm/intent/words.h"

/* The note on a removal that the operator has asked for. */
#define FORGOTTEN "forgotten"

static struct key node_key(const struct node *node)
{
	return key_of(RECORD_GONE_NODE, GUID_WORD, node->guid);
}

static struct key cable_key(const struct port *port)
{
	return key_of(RECORD_LOST_CABLE, GUID_WORD " %u", port->node->guid, port->number);
}

/* A cable has one record, under the lower of its ends. */
static bool names_lost_cable(const struct port *port)
{
	const struct port *far = port->last_peer;

	return far && (port->node != far->node ? port->node->guid < far->node->guid
					       : port->number <= far->number);
}

static struct node *scan_node(struct scan *scan, const struct fabric *fabric)
{
	return fabric_node(fabric, scan_u64(scan));
}

static struct port *scan_port(struct scan *scan, const struct fabric *fabric)
{
	struct node *node = scan_node(scan, fabric);
	unsigned int number = scan_number(scan, MAX_PORTS);

	return node && number && number <= node->port_count ? &node->ports[number] : NULL;
}

static bool node_is_back(void *fabric, const struct record *record)
{
	struct scan key = scan_key(record);
	const struct node *node = scan_node(&key, fabric);

	return node && node->present;
}

static bool node_is_forgotten(void *fabric, const struct record *record)
{
	struct scan key = scan_key(record);

	return !scan_node(&key, fabric);
}

static bool cable_is_back(void *fabric, const struct record *record)
{
	struct scan key = scan_key(record);
	const struct port *port = scan_port(&key, fabric);

	return port && port->peer;
}

static bool cable_is_forgotten(void *fabric, const struct record *record)
{
	struct scan key = scan_key(record);
	const struct port *port = scan_port(&key, fabric);

	return !port || !names_lost_cable(port);
}

static void store_node(struct intent *intent, const struct node *node)
{
	struct key key = node_key(node);
	struct draft draft;

	if (intent_value(intent, key.text))
		return;
	draft_begin(&draft);
	draft_text(&draft, (const char *)node->description, sizeof(node->description));
	draft_bytes(&draft, node->info, sizeof(node->info));
	FOR_EACH_PORT(port, node)
		if (is_end_port(port))
			draft_guid(&draft, port->guid);
	draft_store(&draft, intent, key.text);
}

static void store_cable(struct intent *intent, const struct port *port)
{
	char value[KEY_SIZE];

	snprintf(value, sizeof(value), GUID_WORD " %u", port->last_peer->node->guid,
		 port->last_peer->number);
	intent_set(intent, cable_key(port).text, value);
}

void gone_store(struct discovery *discovery)
{
	struct intent *intent = discovery->context->intent;
	struct fabric *fabric = discovery->fabric;

	intent_remove_if(intent, RECORD_GONE_NODE, node_is_back, fabric, "");
	intent_remove_if(intent, RECORD_GONE_NODE, node_is_forgotten, fabric, FORGOTTEN);
	intent_remove_if(intent, RECORD_LOST_CABLE, cable_is_back, fabric, "");
	intent_remove_if(intent, RECORD_LOST_CABLE, cable_is_forgotten, fabric, FORGOTTEN);
	FOR_EACH_NODE(node, fabric) {
		if (!intent_has_room(intent))
			return;
		if (!node->present)
			store_node(intent, node);
		FOR_EACH_CABLE_PORT(port, node)
			if (names_lost_cable(port))
				store_cable(intent, port);
	}
}

static void recall_node(struct discovery *discovery, const struct record *record)
{
	struct scan key = scan_key(record), value = scan_value(record);
	struct fabric *fabric = discovery->fabric;
	uint64_t guid = scan_u64(&key);
	char description[SMP_DATA + 1] = "";
	uint8_t info[NODE_INFO_SIZE];

	if (!guid || fabric_node(fabric, guid))
		return;
	scan_text(&value, description, sizeof(description));
	scan_bytes(&value, info, sizeof(info));
	unsigned int type = field(info, IB_NODE_TYPE_F), ports = field(info, IB_NODE_NPORTS_F);
	bool plausible = type >= NODE_ADAPTER && type <= NODE_ROUTER && ports && ports <= MAX_PORTS;
	struct node *node = plausible ? fabric_add_node(fabric, guid, type, ports) : NULL;

	if (!node)
		return;
	node_attach_records(node);
	node->discovery->reported_gone = true;
	memcpy(node->info, info, sizeof(info));
	memcpy(node->description, description, sizeof(node->description));
	node_rename(discovery, node);
	FOR_EACH_PORT(port, node) {
		uint64_t port_guid = is_end_port(port) ? scan_u64(&value) : 0;

		if (port_guid && !fabric_port(fabric, port_guid))
			fabric_set_port_guid(fabric, port, port_guid);
	}
}

static void recall_cable(struct discovery *discovery, const struct record *record)
{
	const struct fabric *fabric = discovery->fabric;
	struct scan key = scan_key(record), value = scan_value(record);
	struct port *near = scan_port(&key, fabric), *far = scan_port(&value, fabric);

	if (!near || !far)
		return;
	if (near->peer)
		succession_note(discovery, far->node->guid, near->peer);
	if (far->peer)
		succession_note(discovery, near->node->guid, far->peer);
	if (near->peer || far->peer)
		return;
	port_connect(near, far);
	port_disconnect(near);
}

static bool was_forgotten(const struct intent *intent, struct key key)
{
	const struct record *record = intent_find(intent, key.text);

	return record && record->removed && !strcmp(record->value, FORGOTTEN);
}

/* A standby saw the fabric when it started, and would miss again what the master was told to
 * forget. */
static void follow_forgetting(struct discovery *discovery)
{
	const struct intent *intent = discovery->context->intent;

	for (uint32_t i = discovery->fabric->node_count; i-- > 0;) {
		struct node *node = discovery->fabric->nodes[i];

		FOR_EACH_CABLE_PORT(port, node)
			if (names_lost_cable(port) && was_forgotten(intent, cable_key(port)))
				port_forget_last_peer(port);
		if (!node->present && was_forgotten(intent, node_key(node)))
			node_forget(discovery, node);
	}
}

void gone_recall(struct discovery *discovery)
{
	follow_forgetting(discovery);
	FOR_EACH_RECORD(record, discovery->context->intent, RECORD_GONE_NODE)
		recall_node(discovery, record);
	FOR_EACH_RECORD(record, discovery->context->intent, RECORD_LOST_CABLE)
		recall_cable(discovery, record);
}
