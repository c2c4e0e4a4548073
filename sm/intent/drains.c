/* Writes and reads the records of drained and disabled ports. */
#include "sm/intent/drains.h"

struct key drain_key(uint64_t node_guid, unsigned int port)
{
	return key_of(RECORD_DRAIN, GUID_WORD " %u", node_guid, port);
}

struct drain drain_in(const struct record *record)
{
	struct drain drain = { .places = scan_value(record) };

	drain.disables = scan_number(&drain.places, true);
	drain.since = scan_u64(&drain.places);
	scan_text(&drain.places, drain.who, sizeof(drain.who));
	scan_text(&drain.places, drain.reason, sizeof(drain.reason));
	text_clean(drain.who, sizeof(drain.who), drain.who, sizeof(drain.who));
	text_clean(drain.reason, sizeof(drain.reason), drain.reason, sizeof(drain.reason));
	return drain;
}

bool drain_read(const struct intent *intent, const struct port *port, struct drain *drain)
{
	const struct record *record =
		intent_has_any(intent, RECORD_DRAIN)
			? intent_find(intent, drain_key(port->node->guid, port->number).text)
			: NULL;

	if (record && !record->removed)
		*drain = drain_in(record);
	return record && !record->removed;
}

bool drain_follow(const struct intent *intent, struct port *port)
{
	struct drain drain;
	bool drained = drain_read(intent, port, &drain);
	bool disabled = drained && drain.disables && port->number;
	bool changes = port->drained != drained || port->disabled != disabled;

	port->drained = drained;
	port->disabled = disabled;
	return changes;
}

/* The far ends show which switch stands in this one's place, even if no manager saw the swap. */
void drain_store(struct intent *intent, struct port *port, const struct drain *drain)
{
	struct key key = drain_key(port->node->guid, port->number);
	struct draft draft;

	draft_begin(&draft);
	draft_number(&draft, drain->disables);
	draft_number(&draft, drain->since);
	draft_text(&draft, drain->who, sizeof(drain->who));
	draft_text(&draft, drain->reason, sizeof(drain->reason));
	FOR_EACH_CABLE_PORT(each, port->node) {
		if (port->number || !far_end(each))
			continue;
		draft_guid(&draft, far_end(each)->node->guid);
		draft_number(&draft, far_end(each)->number);
	}
	if (!draft_store(&draft, intent, key.text))
		intent_affirm(intent, key.text);
	drain_follow(intent, port);
}

void drain_remove(struct intent *intent, struct port *port)
{
	intent_remove(intent, drain_key(port->node->guid, port->number).text, "");
	port->drained = port->disabled = false;
}
