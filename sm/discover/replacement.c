/* Sees that a switch stands in the place of one that is gone, and hands it what belongs there. */
#include "sm/discover/internal.h"

#include "sm/intent/drains.h"

void succession_note(struct discovery *discovery, uint64_t old_guid, const struct port *far)
{
	if (is_switch(far->node) && far->node->guid != old_guid)
		*APPEND(discovery->successions, discovery->succession_count) =
			(struct succession){ old_guid, far->node->guid };
}

void successions_recall(struct discovery *discovery)
{
	FOR_EACH_RECORD(record, discovery->context->intent, RECORD_DRAIN) {
		struct scan key = scan_key(record), places = drain_in(record).places;
		uint64_t guid = scan_u64(&key);

		while (scan_has_more(&places)) {
			const struct node *node = fabric_node(discovery->fabric, scan_u64(&places));
			unsigned int number = scan_number(&places, MAX_PORTS);

			if (node && number && number <= node->port_count &&
			    node->ports[number].peer)
				succession_note(discovery, guid, node->ports[number].peer);
		}
	}
}

static bool hand_over_drains(struct discovery *discovery, uint64_t old_guid, struct node *sw)
{
	struct intent *intent = discovery->context->intent;
	bool any = false;

	FOR_EACH_PORT(port, sw) {
		const struct record *record =
			intent_find(intent, drain_key(old_guid, port->number).text);

		if (!record || record->removed)
			continue;
		struct drain drain = drain_in(record);

		drain_store(intent, port, &drain);
		intent_remove(intent, drain_key(old_guid, port->number).text, "");
		any = true;
	}
	return any;
}

/* The cables that have yet to be plugged in are missed at the new switch. */
static void hand_over_lost_cables(struct node *old, struct node *sw)
{
	FOR_EACH_CABLE_PORT(port, sw) {
		struct port *far =
			port->number <= old->port_count ? old->ports[port->number].last_peer : NULL;

		if (!far || far_end(port) || far->node == old)
			continue;
		port_connect(port, far);
		port_disconnect(port);
	}
}

static void replace(struct discovery *discovery, uint64_t old_guid, struct node *sw)
{
	struct node *old = fabric_node(discovery->fabric, old_guid);
	bool stays_drained = hand_over_drains(discovery, old_guid, sw);

	if (old || stays_drained)
		report_at(discovery->context, sw->ports, SEVERITY_INFO, EVENT_NODE,
			  "switch %s (" GUID_WORD ") has replaced %s (" GUID_WORD ")%s", sw->name,
			  sw->guid, old ? old->name : "another", old_guid,
			  stays_drained ? ", and what was drained stays so" : "");
	if (old) {
		hand_over_lost_cables(old, sw);
		node_forget(discovery, old);
	}
	change_note(discovery->context, CHANGE_LINK);
}

static int by_switches(const void *a, const void *b)
{
	const struct succession *x = a, *y = b;

	return x->new_guid != y->new_guid ? compare_u64(x->new_guid, y->new_guid)
					  : compare_u64(x->old_guid, y->old_guid);
}

static size_t count_links(const struct node *sw)
{
	size_t links = 0;

	FOR_EACH_CABLE_PORT(port, sw)
		links += port->peer != NULL;
	return links;
}

/* A switch has replaced another if most of the cables that it has are the other's. */
void successions_decide(struct discovery *discovery)
{
	const struct succession *list = discovery->successions;
	size_t count = discovery->succession_count;

	sort(discovery->successions, count, sizeof(*list), by_switches);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct node *old = fabric_node(discovery->fabric, list[first].old_guid);
		struct node *sw = fabric_node(discovery->fabric, list[first].new_guid);

		while (end < count && !by_switches(&list[first], &list[end]))
			end++;
		if (sw && sw->present && (!old || (is_switch(old) && !old->present)) &&
		    2 * (end - first) > count_links(sw))
			replace(discovery, list[first].old_guid, sw);
	}
	discovery->succession_count = 0;
}

void successions_drop(struct discovery *discovery)
{
	discovery->succession_count = 0;
}
