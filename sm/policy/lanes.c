/* The limit on virtual lanes: as configured, or else as the running links show it. */
#include "sm/policy/internal.h"

uint8_t policy_max_vls(const struct sm *sm)
{
	return sm->policy->max_vls;
}

/* Counts, for each limit, the running links that have the lanes which that limit would give. */
static size_t poll_running_links(const struct fabric *fabric, size_t *fitting)
{
	size_t ends = 0;

	FOR_EACH_NODE(node, fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			unsigned int held = field(port->info, IB_PORT_OPER_VLS_F);

			if (!node->present || !link_is_active(port) ||
			    held != field(port->peer->info, IB_PORT_OPER_VLS_F))
				continue;
			unsigned int most = link_most_vls(port);

			ends++;
			for (unsigned int limit = 1; limit <= LARGEST_VLS_CODE; limit++)
				fitting[limit] += held == (limit < most ? limit : most);
		}
	}
	for (unsigned int limit = 1; limit <= LARGEST_VLS_CODE; limit++)
		fitting[limit] /= 2;
	return ends / 2;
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

void policy_choose_lanes(struct sm *sm)
{
	const struct config *config = sm->config;
	size_t fitting[LARGEST_VLS_CODE + 1] = { 0 };
	size_t running = poll_running_links(&sm->fabric, fitting);
	uint8_t old = sm->policy->max_vls;
	uint8_t limit = config->max_vls ? code_of_lanes(config->max_vls) : best_fit(fitting, old);

	if (limit == old)
		return;
	sm->policy->max_vls = limit;
	if (!config->max_vls && limit < LARGEST_VLS_CODE)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "keeping the limit on lanes that is in use; for it to outlast a power cycle, configure max-vls = %u",
		       lanes_of_code(limit));
	if (config->max_vls && fitting[limit] < running)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "%zu running link%s other lanes than max-vls = %u gives: each changes when it next comes up",
		       running - fitting[limit], running - fitting[limit] == 1 ? " has" : "s have",
		       config->max_vls);
	round_reconfigure(sm, "new limit on lanes");
}

void report_classes_without_lanes(struct sm *sm)
{
	unsigned int lanes = lanes_of_code(sm->policy->max_vls);

	if (sm->config->class_count > lanes)
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "links are limited to %u lane%s, so class %s and any after it share VL 0: raise max-vls to part them",
		       lanes, lanes == 1 ? "" : "s", sm->config->classes[lanes].name);
}
