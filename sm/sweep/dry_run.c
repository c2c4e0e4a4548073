/* What a dry run says: what a takeover would lose and change, and the present routes beside ours.
 */
#include "sm/sweep/dry_run.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/sweep/conductor.h"

/* Whether something would happen to a port that is present. */
typedef bool port_test(const struct sm *sm, const struct port *port);

struct consequence {
	port_test *befalls;
	const char *text;
};

static bool is_running_end(const struct port *port)
{
	return is_attached(port) && is_live(port);
}

static bool is_running_link(const struct port *port)
{
	return port->number && link_is_active(port);
}

static bool is_adaptive(const struct sm *sm, const struct port *port)
{
	(void)sm;
	return !port->number && port->node->vendor.adaptive_modes;
}

static bool has_functions(const struct sm *sm, const struct port *port)
{
	(void)sm;
	return has_virtual_functions(port);
}

static bool serves_sharp(const struct sm *sm, const struct port *port)
{
	(void)sm;
	return is_attached(port) && port->node->type == NODE_ADAPTER && !is_host(port->node);
}

static bool hides_neighbour(const struct sm *sm, const struct port *port)
{
	(void)sm;
	return port->fault == FAULT_UNRESPONSIVE_NEIGHBOUR;
}

static bool loses_lid(const struct sm *sm, const struct port *port)
{
	(void)sm;
	return is_running_end(port) && port->lid && port->lid != lid_shown(port);
}

static bool changes_prefix(const struct sm *sm, const struct port *port)
{
	return is_running_end(port) &&
	       field64(port->info, IB_PORT_GID_PREFIX_F) != sm->fabric->subnet_prefix;
}

static bool changes_lanes(const struct sm *sm, const struct port *port)
{
	unsigned int lanes = field(port->info, IB_PORT_OPER_VLS_F);

	return is_running_link(port) && lanes && lanes != port_wanted_vls(sm->policy, port);
}

/* A full member that turns limited loses its limited partners. */
static bool loses_partition(const struct sm *sm, const struct port *port)
{
	struct port_keys wanted;

	if (!is_running_end(port) || !is_host(port->node) || !policy_configured(sm->policy))
		return false;
	policy_keys(sm->policy, port, &wanted);
	for (unsigned int slot = 0; slot < port->pkey_count; slot++) {
		uint16_t held = port->pkeys[slot];
		bool stays = !pkey_base(held);

		for (size_t i = 0; !stays && i < wanted.count; i++)
			stays = wanted.keys[i] == held || wanted.keys[i] == (held | PKEY_FULL);
		if (!stays)
			return true;
	}
	return false;
}

static const struct consequence losses[] = {
	{ is_adaptive, "adaptive routing, since ibsmd's routes are static" },
	{ has_functions, "virtual functions, since ibsmd serves only physical ports" },
	{ serves_sharp, "SHARP, if it is in use, since ibsmd does not set up aggregation nodes" },
	{ hides_neighbour, "what lies behind ports whose neighbour is hung or has another M_Key" },
	{ loses_partition, "partitions, or full membership of them, that the configuration lacks" },
	{ loses_lid, "the connections of ports whose LID would move" },
	{ changes_prefix, "the connections of ports whose subnet prefix would change" },
	{ changes_lanes, "links for some seconds, as their ends differ in lanes and must restart" },
};

static bool changes_lmc(const struct sm *sm, const struct port *port)
{
	(void)sm;
	return is_running_end(port) && field(port->info, IB_PORT_LMC_F) != port->lmc;
}

static bool changes_master(const struct sm *sm, const struct port *port)
{
	return is_running_end(port) && field(port->info, IB_PORT_SMLID_F) != sm->fabric->local->lid;
}

static bool gets_m_key(const struct sm *sm, const struct port *port)
{
	return is_attached(port) && sm->context->config->m_key;
}

static bool begins_enforcing(const struct sm *sm, const struct port *port)
{
	if (!faces_host(port) || !policy_configured(sm->policy) || is_enforcing(port))
		return false;
	const uint8_t *info = port->node->tables->info;

	return field(info, IB_SW_PARTITION_ENFORCE_CAP_F) &&
	       (field(info, IB_SW_PARTITION_ENF_INB_F) || field(info, IB_SW_PARTITION_ENF_OUTB_F));
}

static bool comes_up(const struct sm *sm, const struct port *port)
{
	(void)sm;
	return port->peer && port->state != PORT_ACTIVE && !port->fault;
}

static const struct consequence changes[] = {
	{ changes_master,
	  "tell running ports of the new master, and have hosts join their groups again" },
	{ changes_lmc, "change the number of LIDs of running ports (see lmc)" },
	{ gets_m_key, "guard ports with the configured M_Key" },
	{ begins_enforcing, "have switches enforce partitions where they do not now" },
	{ comes_up, "bring up ports that have a link but are not Active" },
};

/* Returns whether it befalls any port. */
static bool report_consequence(struct sm *sm, const struct consequence *consequence,
			       enum severity severity, const char *verb)
{
	const struct port *first = NULL;
	unsigned int count = 0;
	char more[32] = "";

	FOR_EACH_NODE(node, sm->fabric)
		FOR_EACH_PORT(port, node)
			if (node->present && consequence->befalls(sm, port) && !count++)
				first = port;
	if (count > 1)
		snprintf(more, sizeof(more), " and %u more", count - 1);
	if (first)
		report(sm->context, severity, EVENT_SUBNET, "a takeover would %s%s: %s%s", verb,
		       consequence->text, port_label(first).text, more);
	return first;
}

/* Ports of one kind get the same settings, so one of each shows what would change on the rest. */
static void take_samples(struct sm *sm)
{
	FOR_EACH_NODE(node, sm->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			enum sample_kind kind = !is_switch(node)   ? SAMPLE_HOST
						: faces_host(port) ? SAMPLE_EDGE
								   : SAMPLE_TRUNK;
			struct port_sample *sample = &sm->planning.dry_run->samples[kind];

			if (sample->node_guid || !is_running_link(port))
				continue;
			*sample = (struct port_sample){ node->guid, .number = port->number };
			memcpy(sample->info, port->info, SMP_DATA);
		}
	}
}

/* By now the port shows the Sets that were pretended. */
static void report_sample(struct sm *sm, const struct port_sample *sample)
{
	static const struct {
		enum MAD_FIELDS field;
		const char *meaning;
	} settings[] = {
		{ IB_PORT_SUBN_TIMEOUT_F, "the time that an answer may take (SubnetTimeOut)" },
		{ IB_PORT_HOQ_LIFE_F, "the time that a packet may wait to be sent (HOQLife)" },
		{ IB_PORT_VL_STALL_COUNT_F, "the drops that stall a lane (VLStallCount)" },
		{ IB_PORT_LOCAL_PHYS_ERR_F, "the threshold for link errors (LocalPhyErrors)" },
		{ IB_PORT_OVERRUN_ERR_F, "the threshold for overruns (OverrunErrors)" },
		{ IB_PORT_VL_HIGH_LIMIT_F, "the limit on high priority (VLHighLimit)" },
		{ IB_PORT_LINK_DOWN_DEF_F,
		  "the state of a link that is down (LinkDownDefaultState)" },
	};
	const struct node *node = fabric_node(sm->fabric, sample->node_guid);

	for (size_t i = 0; node && sample->number <= node->port_count && i < COUNT(settings); i++) {
		const struct port *port = &node->ports[sample->number];
		unsigned int before = field(sample->info, settings[i].field);
		unsigned int after = field(port->info, settings[i].field);

		if (before != after)
			report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
			       "a takeover would change %s from %u to %u on ports such as %s",
			       settings[i].meaning, before, after, port_label(port).text);
	}
}

static void survey(struct sm *sm)
{
	bool loses = false;

	sm->planning.dry_run->has_surveyed = true;
	if (election_is_barred(sm->election))
		return;
	for (size_t i = 0; i < COUNT(losses); i++)
		loses |= report_consequence(sm, &losses[i], SEVERITY_WARNING, "lose ");
	report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
	       "a takeover would lose nothing %sthat shows in the fabric; `ibsmquery import-opensm` "
	       "judges the present manager's settings",
	       loses ? "else " : "");
	for (size_t i = 0; i < COUNT(changes); i++)
		report_consequence(sm, &changes[i], SEVERITY_INFO, "");
	take_samples(sm);
}

void dry_run_report_lids(struct sm *sm)
{
	unsigned int kept = 0, given = 0, moved = 0;

	if (!sm->planning.dry_run->has_surveyed)
		survey(sm);
	FOR_EACH_NODE(node, sm->fabric) {
		FOR_EACH_PORT(port, node) {
			if (!is_attached(port) || !port->lid)
				continue;
			if (port->lid == lid_shown(port)) {
				kept++;
			} else if (!is_live(port)) {
				given++;
			} else {
				moved++;
				report_at(sm->context, port, SEVERITY_WARNING, EVENT_NODE,
					  "%s would move from LID %u to %u", port_label(port).text,
					  lid_shown(port), port->lid);
			}
		}
	}
	report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
	       "LIDs: %u would be kept, %u given and %u moved", kept, given, moved);
}

static void report_class(struct sm *sm, size_t vl)
{
	const struct config *config = sm->context->config;
	const struct traffic_class *class = &config->classes[vl];
	unsigned int sls = class->sls;
	char list[SL_COUNT * sizeof(" 15")] = "", *end = list;

	/* SLs of no class travel with SL 0. */
	if (!vl) {
		sls = UINT16_MAX;
		for (size_t i = 1; i < config->class_count; i++)
			sls &= ~config->classes[i].sls;
	}
	for (unsigned int sl = 0; sl < SL_COUNT; sl++)
		if (sls >> sl & 1)
			end += sprintf(end, " %u", sl);
	report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
	       "QoS would give class %s (SL%s) %u%% of a busy link, at %s priority, on VL %zu",
	       class->name, list, class->share, class->high_priority ? "high" : "low", vl);
}

/* Hosts are judged apart, since some engines leave switches without routes to each other. */
static void report_figures(struct sm *sm, const char *whose, const struct route_rating *figures)
{
	const struct route_verdict *verdict = &figures->verdict;
	char reach[64] = "every host reaches every other";

	if (verdict->lost_host_pairs)
		snprintf(reach, sizeof(reach), "%" PRIu64 " pairs of hosts have no route",
			 verdict->lost_host_pairs);
	report(sm->context, SEVERITY_INFO, EVENT_ROUTING,
	       "%s: %s, %s credit loop, %" PRIu64
	       " routes on the busiest link, %.3f of line rate for shifts and %.3f for random pairs",
	       whose, reach, verdict->cycle.length ? "a" : "no", figures->busiest_link,
	       figures->bandwidth.shift, figures->bandwidth.random);
}

static void report_fate_of_routes(struct sm *sm, const struct route_verdict *present)
{
	uint64_t missing = present->lost_host_pairs + present->lost_other_pairs;
	bool afresh = plan_result(sm->planning.plan)->planned;
	char gaps[96] = "";

	if (missing)
		snprintf(gaps, sizeof(gaps), ", and add the %" PRIu64 " that they lack%s", missing,
			 present->lost_host_pairs ? "" : ", which are from or to switches");
	report(sm->context, SEVERITY_INFO, EVENT_ROUTING,
	       "a takeover would %s the present routes%s", afresh ? "replace" : "keep", gaps);
}

void dry_run_finish(struct sm *sm)
{
	struct dry_run *dry_run = sm->planning.dry_run;
	const uint64_t *sets = sm->scheduler->sets_left_out;
	bool adaptive = vendor_report_dry_run(sm->vendor);

	for (size_t i = 0; i < SAMPLE_KINDS; i++)
		report_sample(sm, &dry_run->samples[i]);
	for (size_t vl = 0; sets[TASK_WRITE_QOS] && vl < sm->context->config->class_count; vl++)
		report_class(sm, vl);
	if (sets[TASK_CONGESTION])
		report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
		       "a takeover would set up congestion control as [congestion] says");
	report(sm->context, SEVERITY_INFO, EVENT_SUBNET,
	       "would write %" PRIu64 " table blocks, %" PRIu64 " P_Key blocks, %" PRIu64
	       " QoS tables and the settings of %" PRIu64 " ports, and make %" PRIu64
	       " ports Active",
	       sm->context->totals.blocks, sets[TASK_WRITE_PKEYS], sets[TASK_WRITE_QOS],
	       sets[TASK_CONFIGURE], sets[TASK_ACTIVATE_SWITCH_LINK] + sets[TASK_ACTIVATE_HOST]);
	if (dry_run->has_switches) {
		if (adaptive)
			report(sm->context, SEVERITY_INFO, EVENT_ROUTING,
			       "the present routes cannot be judged, since some are adaptive");
		else
			report_figures(sm, "the present routes", &dry_run->routes.present);
		report_figures(sm, "a fresh plan", &dry_run->routes.fresh);
		if (!adaptive && sm->planning.plan)
			report_fate_of_routes(sm, &dry_run->routes.present.verdict);
	}
	report(sm->context, SEVERITY_INFO, EVENT_SUBNET, "this was a dry run: nothing was written");
	dry_run->finished = true;
}
