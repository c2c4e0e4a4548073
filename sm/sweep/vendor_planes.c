/*
 * Recognises a fabric of several planes, by a multi-plane adapter or a switch's management link.
 * NVIDIA routes planes only adaptively, so such a fabric is not taken over unasked. A master that
 * is in charge already stays, or one adapter plugged in would leave a whole fabric unmanaged.
 */
#include "sm/sweep/vendor_planes.h"

#include "mad/vendor.h"
#include "sm/core/manager.h"

/* Traps go to the master alone, so nothing else would tell us that the planes have gone. */
#define RECHECK_INTERVAL (300 * SECONDS)

static bool is_in_charge(const struct sm *sm)
{
	return !sm->round.must_take_over;
}

static bool is_of_one_system(const struct node *a, const struct node *b)
{
	return field64(a->info, IB_NODE_SYSTEM_GUID_F) == field64(b->info, IB_NODE_SYSTEM_GUID_F);
}

void planes_survey(struct sm *sm, struct port *port)
{
	if (!port->peer || !(port_capabilities(port) & (CAN_NDR | CAN_XDR)))
		return;
	if (port->node->type == NODE_ADAPTER)
		vendor_ask_once(sm, port, ASK_PLANES, is_in_charge(sm) ? BACKGROUND : FOREGROUND);
	else if (is_trunk(port) && is_of_one_system(port->node, port->peer->node))
		vendor_ask_once(sm, port, ASK_PORT, FOREGROUND);
}

static void take_node_info(struct sm *sm, struct port *port, enum urgency urgency,
			   const uint8_t *data)
{
	(void)urgency;
	if (!data || data[EXT_NODE_TYPE_AT] != EXT_NODE_MULTI_PLANE)
		return;
	port->vendor.marks |= MARK_MULTI_PLANE;
	planes_note_sign(sm, port);
}

const struct question planes_question = { ATTR_EXTENDED_NODE_INFO, NULL, take_node_info };

bool planes_found(const struct sm *sm)
{
	return sm->vendor.sign_of_planes.text[0];
}

void planes_note_sign(struct sm *sm, const struct port *port)
{
	if (!is_in_charge(sm) || planes_found(sm))
		return;
	sm->vendor.sign_of_planes = plane_statement(port);
	report(sm, SEVERITY_WARNING, EVENT_MANAGER,
	       "%s, and planes are not supported: this master goes on, but no ibsmd takes "
	       "over again unless multi-plane = yes",
	       sm->vendor.sign_of_planes.text);
}

bool planes_bar_takeover(const struct sm *sm)
{
	return planes_found(sm) && !is_in_charge(sm) && !sm->config->multi_plane;
}

struct statement planes_refusal(const struct sm *sm)
{
	struct statement statement;

	snprintf(statement.text, sizeof(statement.text),
		 "not taking over, and writing nothing: %.160s, and planes are not supported "
		 "(multi-plane = yes overrides this)",
		 sm->vendor.sign_of_planes.text);
	return statement;
}

static struct statement find_sign(const struct fabric *fabric)
{
	FOR_EACH_NODE(node, fabric)
		FOR_EACH_CABLE_PORT(port, node)
			if (port->peer &&
			    (port->vendor.marks & (MARK_MULTI_PLANE | MARK_MANAGEMENT)))
				return plane_statement(port);
	return (struct statement){ "" };
}

void planes_decide(struct sm *sm)
{
	struct vendor *vendor = &sm->vendor;
	bool known = planes_found(sm), was_barred = vendor->planes_recheck_at;

	if (is_in_charge(sm) && !(known && sm->planning.outdated))
		return;
	vendor->sign_of_planes = find_sign(&sm->fabric);
	vendor->planes_recheck_at = planes_bar_takeover(sm) ? sm->now + RECHECK_INTERVAL : 0;
	if (planes_bar_takeover(sm) && !was_barred)
		report(sm, SEVERITY_ERROR, EVENT_MANAGER, "%s", planes_refusal(sm).text);
	else if (!planes_bar_takeover(sm) && planes_found(sm) && (was_barred || !known))
		report(sm, SEVERITY_WARNING, EVENT_MANAGER,
		       "%s: going on as asked, with static routes that may not suit planes",
		       vendor->sign_of_planes.text);
}

uint64_t planes_run(struct sm *sm)
{
	uint64_t *due = &sm->vendor.planes_recheck_at;

	if (!*due || sm->config->dry_run)
		return NEVER;
	if (sm->now >= *due) {
		*due = sm->now + RECHECK_INTERVAL;
		round_rediscover(sm, "a new look for planes");
	}
	return *due;
}
