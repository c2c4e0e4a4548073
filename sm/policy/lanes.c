/* The virtual lanes and the MTU that each link gets, and the limit on lanes that is in force. */
#include "sm/policy/internal.h"

enum { LARGEST_CODE = 5 }; /* of both MTU and VLs */

static uint8_t valid_code(const struct port *port, enum MAD_FIELDS name)
{
	unsigned int code = field(port->info, name);

	return code < 1 ? 1 : code > LARGEST_CODE ? LARGEST_CODE : code;
}

static uint8_t lower_capacity(const struct port *port, enum MAD_FIELDS capacity)
{
	uint8_t here = valid_code(port, capacity);
	uint8_t there = port->peer ? valid_code(port->peer, capacity) : here;

	return here < there ? here : there;
}

/* As much as both ends and `limit` allow, but an Active link whose ends agree is left alone. */
static uint8_t agreed_code(const struct port *port, enum MAD_FIELDS setting,
			   enum MAD_FIELDS capacity, uint8_t limit)
{
	const struct port *peer = port->peer ? port->peer : port;
	uint8_t most = lower_capacity(port, capacity);
	unsigned int held = field(port->info, setting);

	if (port->state == PORT_ACTIVE && peer->state == PORT_ACTIVE && held && held <= most &&
	    held == field(peer->info, setting))
		return held;
	return most < limit ? most : limit;
}

uint8_t port_wanted_vls(const struct policy *policy, const struct port *port)
{
	return agreed_code(port, IB_PORT_OPER_VLS_F, IB_PORT_VL_CAP_F, policy->max_vls);
}

uint8_t port_wanted_mtu(const struct port *port)
{
	if (is_base_port_0(port))
		return valid_code(port, IB_PORT_MTU_CAP_F);
	return agreed_code(port, IB_PORT_NEIGHBOR_MTU_F, IB_PORT_MTU_CAP_F, LARGEST_CODE);
}

/* Counts, for each limit, the running links that have the lanes which that limit would give. */
static size_t poll_running_links(const struct fabric *fabric, size_t *fitting)
{
	size_t links = 0;

	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			/* A link is counted at one of its ends, and either will do. */
			if (!node->present || (uintptr_t)port->peer <= (uintptr_t)port ||
			    !link_is_active(port))
				continue;
			unsigned int held = field(port->info, IB_PORT_OPER_VLS_F);
			unsigned int most = lower_capacity(port, IB_PORT_VL_CAP_F);

			if (held != field(port->peer->info, IB_PORT_OPER_VLS_F))
				continue;
			links++;
			for (unsigned int limit = 1; limit <= LARGEST_VLS_CODE; limit++)
				fitting[limit] += held == (limit < most ? limit : most);
		}
	}
	return links;
}

/* Links that have all their lanes fit any higher limit too, so a tie changes nothing. */
static uint8_t best_fit(const size_t *fitting, uint8_t present)
{
	uint8_t best = present;

	for (unsigned int limit = LARGEST_VLS_CODE; limit; limit--)
		if (fitting[limit] > fitting[best])
			best = (uint8_t)limit;
	return best;
}

void policy_choose_lanes(struct policy *policy)
{
	const struct config *config = policy->context->config;
	size_t fitting[LARGEST_VLS_CODE + 1] = { 0 };
	size_t running = poll_running_links(policy->fabric, fitting);
	uint8_t old = policy->max_vls;
	uint8_t limit = config->max_vls ? code_of_lanes(config->max_vls) : best_fit(fitting, old);

	if (limit == old)
		return;
	policy->max_vls = limit;
	if (!config->max_vls && limit < LARGEST_VLS_CODE)
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "keeping the limit on lanes that is in use; for it to outlast a power cycle, configure max-vls = %u",
		       lanes_of_code(limit));
	if (config->max_vls && fitting[limit] < running)
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "%zu running link%s other lanes than max-vls = %u gives: each changes when it next comes up",
		       running - fitting[limit], running - fitting[limit] == 1 ? " has" : "s have",
		       config->max_vls);
	change_note_because(policy->context, CHANGE_PORT_SETTINGS, "new limit on lanes");
}

void report_classes_without_lanes(struct policy *policy)
{
	unsigned int lanes = lanes_of_code(policy->max_vls);

	if (policy->context->config->class_count > lanes)
		report(policy->context, SEVERITY_WARNING, EVENT_POLICY,
		       "links are limited to %u lane%s, so class %s and any after it share VL 0: raise max-vls to part them",
		       lanes, lanes == 1 ? "" : "s", policy->context->config->classes[lanes].name);
}
