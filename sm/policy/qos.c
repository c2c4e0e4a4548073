/* Turns classes and shares into each port's SL-to-VL map and VL arbitration tables. */
#include "sm/policy/in_force.h"
#include "sm/policy/policy.h"

enum { MAP_SIZE = 8, ENTRIES_PER_BLOCK = 32, MOST_WEIGHT = 255 };
enum { INPUT_UNIT = 1 << 8, BLOCK_UNIT = 1 << 16, ALL_INPUTS = 1 << 17 }; /* in modifiers */

/* The four blocks are numbered as in the attribute's modifier. */
enum table { SL_MAP, LOW_BLOCK, LOW_BLOCK_2, HIGH_BLOCK, HIGH_BLOCK_2, TABLES };

/* The steps for one table. A switch port may need one Set of its map for each input port. */
enum { GET_FIRST, GET_LAST, FIRST_SET, STEPS_PER_TABLE = FIRST_SET + MAX_PORTS + 2 };

/* The classes as they fit one port. */
struct lanes {
	unsigned int count;
	unsigned int share[MAX_CLASSES];
	bool high[MAX_CLASSES];
};

static unsigned int data_lanes(const struct port *port)
{
	unsigned int code = port_wanted_vls(port);

	return code <= 1 ? 1 : code < 5 ? 1U << (code - 1) : MAX_CLASSES;
}

static unsigned int block_entries(const struct port *port, enum table block)
{
	unsigned int entries =
		field(port->info, block < HIGH_BLOCK ? IB_PORT_VL_ARBITRATION_LOW_CAP_F
						     : IB_PORT_VL_ARBITRATION_HIGH_CAP_F);

	if (block == LOW_BLOCK_2 || block == HIGH_BLOCK_2)
		entries = entries > ENTRIES_PER_BLOCK ? entries - ENTRIES_PER_BLOCK : 0;
	return entries < ENTRIES_PER_BLOCK ? entries : ENTRIES_PER_BLOCK;
}

/* Class N has VL N. Classes for which the port has no lane join that of SL 0. */
static struct lanes fit_lanes(const struct config *config, const struct port *port)
{
	struct lanes lanes = { .count = data_lanes(port) };
	unsigned int high_room = block_entries(port, HIGH_BLOCK);

	if (lanes.count > config->class_count)
		lanes.count = (unsigned int)config->class_count;
	for (size_t i = 0; i < config->class_count; i++) {
		lanes.share[i < lanes.count ? i : 0] += config->classes[i].share;
		lanes.high[i] = i < lanes.count && config->classes[i].high_priority && high_room;
		high_room -= lanes.high[i];
	}
	return lanes;
}

/*
 * Gives each lane of one priority `scale` times its share, in entries that take turns.
 * False if they do not all fit.
 */
static bool deal_weights(const struct lanes *lanes, bool high, unsigned int scale,
			 unsigned int entries, uint8_t *block)
{
	size_t used = 0;

	memset(block, 0, SMP_DATA);
	for (unsigned int dealt = 0; dealt < 100 * scale; dealt += MOST_WEIGHT) {
		for (unsigned int vl = 0; vl < lanes->count; vl++) {
			unsigned int due = lanes->share[vl] * scale;

			if (lanes->high[vl] != high || due <= dealt)
				continue;
			if (used == entries)
				return false;
			block[2 * used] = (uint8_t)vl;
			block[2 * used++ + 1] =
				due - dealt < MOST_WEIGHT ? due - dealt : MOST_WEIGHT;
		}
	}
	return true;
}

/* A turn is rounded up to whole packets, so the smallest share gets as full an entry as fits. */
static void fill_block(const struct lanes *lanes, bool high, unsigned int entries, uint8_t *block)
{
	unsigned int smallest = 100;

	for (unsigned int vl = 0; vl < lanes->count; vl++)
		if (lanes->high[vl] == high && lanes->share[vl] < smallest)
			smallest = lanes->share[vl];
	for (unsigned int scale = MOST_WEIGHT / smallest; scale; scale--)
		if (deal_weights(lanes, high, scale, entries, block))
			return;
}

static void plan_tables(const struct config *config, const struct port *port,
			uint8_t tables[TABLES][SMP_DATA])
{
	struct lanes lanes = fit_lanes(config, port);

	for (unsigned int vl = 1; vl < lanes.count; vl++)
		for (unsigned int sl = 0; sl < SL_COUNT; sl++)
			if (config->classes[vl].sls >> sl & 1)
				tables[SL_MAP][sl / 2] |= sl % 2 ? vl : vl << 4;
	fill_block(&lanes, false, block_entries(port, LOW_BLOCK), tables[LOW_BLOCK]);
	fill_block(&lanes, true, block_entries(port, HIGH_BLOCK), tables[HIGH_BLOCK]);
}

/* Ports with one lane have no tables, nor has a switch's base port 0. */
static bool has_lanes(const struct port *port)
{
	return field(port->info, IB_PORT_VL_CAP_F) > 1 &&
	       (port->number || field(port->node->tables->info, IB_SW_ENHANCED_PORT0_F));
}

/* High priority may send this many packets of 4 KiB before low priority gets one in. */
void qos_port_info(const struct sm *sm, const struct port *port, uint8_t *info)
{
	unsigned int high = 0, low = 0;

	if (!sm->config->class_count || !has_lanes(port))
		return;
	struct lanes lanes = fit_lanes(sm->config, port);
	for (unsigned int vl = 0; vl < lanes.count; vl++)
		*(lanes.high[vl] ? &high : &low) += lanes.share[vl];
	set_field(info, IB_PORT_VL_HIGH_LIMIT_F, low ? (high + low - 1) / low : 0);
}

static bool maps_all_inputs(const struct port *port)
{
	/* libibmad's field takes in a reserved bit too. */
	return is_switch(port->node) &&
	       (field(port->node->tables->info, IB_SW_OPT_SLTOVL_MAPPING_F) & 1);
}

static unsigned int sets_needed(const struct port *port, enum table table)
{
	if (!has_lanes(port))
		return 0;
	if (table != SL_MAP)
		return block_entries(port, table) > 0;
	if (is_end_port(port) && !(port_capabilities(port) & CAN_MAP_SL))
		return 0;
	return is_switch(port->node) && !maps_all_inputs(port) ? port->node->port_count + 1U : 1;
}

static void address_table(const struct port *port, enum table table, unsigned int input,
			  struct call *call)
{
	call->attribute = table == SL_MAP ? UMAD_SM_ATTR_SLVL_TABLE : UMAD_SM_ATTR_VL_ARB_TABLE;
	call->modifier = (table == SL_MAP ? input * INPUT_UNIT : table * BLOCK_UNIT) |
			 (is_switch(port->node) ? port->number : 0);
}

/*
 * A table that may be right already is read first. A map is written in order of input port, so
 * the first and last show whether all are right. False when the table needs nothing more.
 */
static bool next_for_table(struct port *port, enum table table, struct call *call)
{
	unsigned int sets = sets_needed(port, table), step = call->step % STEPS_PER_TABLE;

	if (step == GET_FIRST)
		port->policy.qos_differs = !is_live(port) && sets == 1;
	if (step < FIRST_SET && (port->policy.qos_differs || step >= sets))
		step = FIRST_SET;
	call->step = (uint16_t)(table * STEPS_PER_TABLE + step);
	if (step < FIRST_SET) {
		address_table(port, table, step == GET_LAST ? sets - 1 : maps_all_inputs(port),
			      call);
		return true;
	}
	if (!port->policy.qos_differs || step >= FIRST_SET + sets)
		return false;
	address_table(port, table, step - FIRST_SET, call);
	call->method = UMAD_METHOD_SET;
	call->slow = table == SL_MAP && maps_all_inputs(port);
	call->modifier |= call->slow ? ALL_INPUTS : 0;
	return true;
}

/* With no classes, both ends of one running link are read, only to tell the operator. */
static bool next_sample(struct sm *sm, const struct port *port, struct call *call)
{
	const struct port *host = faces_host(port) ? port->peer : port;

	if (sm->policy->qos_reported || !host->guid || host->guid != sm->policy->qos_sample)
		return false;
	while (call->step < TABLES && !sets_needed(port, call->step))
		call->step++;
	address_table(port, call->step, is_switch(port->node), call);
	return call->step < TABLES;
}

static bool next_call(struct sm *sm, struct port *port, struct call *call)
{
	uint8_t tables[TABLES][SMP_DATA] = { 0 };
	uint32_t digest = 1;

	if (sm->config->class_count) {
		plan_tables(sm->config, port, tables);
		digest = digest_of(tables, sizeof(tables));
	}
	if (!port->qos_digest)
		port->policy.congestion_digest = 0; /* the port has been reset */
	if (port->qos_digest != digest) {
		port->qos_digest = digest;
		port->policy.qos_done = false;
		call->step = 0;
	}
	if (port->policy.qos_done)
		return false;
	if (!sm->config->class_count && next_sample(sm, port, call))
		return true;
	for (unsigned int table;
	     sm->config->class_count && (table = call->step / STEPS_PER_TABLE) < TABLES;
	     call->step = (uint16_t)((table + 1) * STEPS_PER_TABLE)) {
		if (next_for_table(port, table, call)) {
			if (call->method == UMAD_METHOD_SET)
				memcpy(call->data, tables[table], SMP_DATA);
			return true;
		}
	}
	port->policy.qos_done = true;
	return false;
}

/* Devices start with SLs spread over their lanes in order. */
static bool is_factory_map(const uint8_t *map)
{
	unsigned int lanes = 0;

	for (unsigned int sl = 0; sl < MAX_CLASSES; sl++) {
		unsigned int vl = map[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;

		if (!lanes && vl != sl)
			lanes = sl;
		if (lanes ? vl != sl % lanes && vl != lanes - 1 : vl != sl)
			return false;
	}
	return true;
}

static bool has_even_weights(const uint8_t *block, unsigned int entries)
{
	uint8_t seen = 0;

	for (size_t i = 0; i < entries; i++) {
		uint8_t weight = block[2 * i + 1];

		if (weight && seen && weight != seen)
			return false;
		seen = weight ? weight : seen;
	}
	return true;
}

static void take_answer(struct sm *sm, struct port *port, const struct call *call,
			const uint8_t *data)
{
	enum table table =
		call->attribute == UMAD_SM_ATTR_SLVL_TABLE ? SL_MAP : call->modifier / BLOCK_UNIT;
	uint8_t tables[TABLES][SMP_DATA] = { 0 };

	if (call->method == UMAD_METHOD_SET)
		return;
	if (sm->config->class_count) {
		plan_tables(sm->config, port, tables);
		port->policy.qos_differs |=
			memcmp(data, tables[table],
			       table == SL_MAP ? MAP_SIZE : 2 * block_entries(port, table)) != 0;
	} else if (!sm->policy->qos_reported &&
		   !(table == SL_MAP ? is_factory_map(data)
				     : has_even_weights(data, block_entries(port, table)))) {
		sm->policy->qos_reported = true;
		report(sm, SEVERITY_WARNING, EVENT_POLICY,
		       "found QoS tables in use at %s and none configured, so they stay as they are, "
		       "but a device that restarts loses them: configure [class] sections",
		       port_label(port).text);
	}
}

/* A port with other shares than planned is better than one that stays down. */
static bool take_refusal(struct sm *sm, struct port *port, const struct call *call, int status)
{
	port->policy.qos_differs = call->method != UMAD_METHOD_SET;
	if (call->method == UMAD_METHOD_SET)
		report(sm, SEVERITY_WARNING, EVENT_POLICY, "%s refused its %s, with status 0x%04x",
		       port_label(port).text,
		       call->attribute == UMAD_SM_ATTR_SLVL_TABLE ? "SL-to-VL map"
								  : "VL arbitration",
		       status);
	return true;
}

const struct chore write_qos_chore = { "QoS tables", next_call, take_answer, take_refusal };
