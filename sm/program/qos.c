/* Turns classes and shares into each port's SL-to-VL map and VL arbitration tables. */
#include "sm/program/internal.h"

enum { MAP_SIZE = 8, ENTRIES_PER_BLOCK = 32, MOST_WEIGHT = 255, DIGEST_OF_NO_CLASSES = 1 };

/* In attribute modifiers. */
enum { INPUT_SHIFT = 8, BLOCK_SHIFT = 16, ALL_INPUTS = 1 << 17 };

/* The four blocks are numbered as in the attribute's modifier. */
enum table { SL_MAP, LOW_BLOCK, LOW_BLOCK_2, HIGH_BLOCK, HIGH_BLOCK_2, TABLES };

/*
 * The task's step is a table times STEPS_PER_TABLE, plus one of these. A switch port may need one
 * Set of its map for each input port.
 */
enum { GET_FIRST, GET_LAST, FIRST_SET, STEPS_PER_TABLE = FIRST_SET + MAX_PORTS + 2 };

/* The classes as they fit one port. */
struct lanes {
	unsigned int count;
	unsigned int share[MAX_CLASSES];
	bool high[MAX_CLASSES];
};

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
static struct lanes fit_lanes(const struct program *program, const struct port *port)
{
	const struct config *config = program->context->config;
	struct lanes lanes = { .count = lanes_of_code(port_wanted_vls(program->policy, port)) };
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
			block[2 * used + 1] = due - dealt < MOST_WEIGHT ? due - dealt : MOST_WEIGHT;
			used++;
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

static void plan_tables(const struct program *program, const struct port *port,
			uint8_t tables[TABLES][SMP_DATA])
{
	struct lanes lanes = fit_lanes(program, port);

	for (unsigned int vl = 1; vl < lanes.count; vl++)
		for (unsigned int sl = 0; sl < SL_COUNT; sl++)
			if (program->context->config->classes[vl].sls >> sl & 1)
				tables[SL_MAP][sl / 2] |= sl % 2 ? vl : vl << 4;
	fill_block(&lanes, false, block_entries(port, LOW_BLOCK), tables[LOW_BLOCK]);
	fill_block(&lanes, true, block_entries(port, HIGH_BLOCK), tables[HIGH_BLOCK]);
}

/* Ports with one lane have no tables, nor has a switch's base port 0. */
static bool has_lanes(const struct port *port)
{
	return field(port->info, IB_PORT_VL_CAP_F) > 1 && !is_base_port_0(port);
}

/* High priority may send this many packets of 4 KiB before low priority gets one in. */
void qos_port_info(const struct program *program, const struct port *port, uint8_t *info)
{
	unsigned int high = 0, low = 0;

	if (!program->context->config->class_count || !has_lanes(port))
		return;
	struct lanes lanes = fit_lanes(program, port);
	for (unsigned int vl = 0; vl < lanes.count; vl++) {
		if (lanes.high[vl])
			high += lanes.share[vl];
		else
			low += lanes.share[vl];
	}
	set_field(info, IB_PORT_VL_HIGH_LIMIT_F, low ? (high + low - 1) / low : 0);
}

static bool maps_all_inputs(const struct port *port)
{
	/* libibmad's field takes in a reserved bit too. */
	return is_switch(port->node) &&
	       (field(port->node->tables->info, IB_SW_OPT_SLTOVL_MAPPING_F) & 1);
}

/* 0 if the port has no such table. */
static unsigned int sets_needed(const struct port *port, enum table table)
{
	if (!has_lanes(port))
		return 0;
	if (table != SL_MAP)
		return block_entries(port, table) > 0;
	if (is_end_port(port) && !(port_capabilities(port) & CAP_SL_MAPPING))
		return 0;
	return is_switch(port->node) && !maps_all_inputs(port) ? port->node->port_count + 1U : 1;
}

static void address_table(const struct port *port, enum table table, unsigned int input,
			  struct request *request)
{
	request->attribute = table == SL_MAP ? UMAD_SM_ATTR_SLVL_TABLE : UMAD_SM_ATTR_VL_ARB_TABLE;
	request->modifier = table == SL_MAP ? input << INPUT_SHIFT : table * (1U << BLOCK_SHIFT);
	request->modifier |= is_switch(port->node) ? port->number : 0;
}

/*
 * A table is read first, unless its port is not running and one Set does the job. A map is written
 * in order of input port, so the first and last show whether all are right. False when the table
 * needs nothing more.
 */
static bool next_for_table(struct port *port, enum table table, const uint8_t *wanted,
			   struct request *request)
{
	unsigned int sets = sets_needed(port, table);
	unsigned int step = request->step % STEPS_PER_TABLE;

	if (step == GET_FIRST)
		held_by(port)->qos_table_differs = !is_live(port) && sets == 1;
	if (step < FIRST_SET && (held_by(port)->qos_table_differs || step >= sets))
		step = FIRST_SET;
	request->step = (uint16_t)(table * STEPS_PER_TABLE + step);
	if (step < FIRST_SET) {
		unsigned int first_input = maps_all_inputs(port) ? 1 : 0;

		address_table(port, table, step == GET_FIRST ? first_input : sets - 1, request);
		return true;
	}
	if (!held_by(port)->qos_table_differs || step >= FIRST_SET + sets)
		return false;
	address_table(port, table, step - FIRST_SET, request);
	request->method = UMAD_METHOD_SET;
	memcpy(request->data, wanted, SMP_DATA);
	if (table == SL_MAP && maps_all_inputs(port)) {
		request->modifier |= ALL_INPUTS;
		request->slow = true;
	}
	return true;
}

static bool next_for_classes(struct port *port, uint8_t tables[TABLES][SMP_DATA],
			     struct request *request)
{
	for (enum table table = request->step / STEPS_PER_TABLE; table < TABLES; table++) {
		if (next_for_table(port, table, tables[table], request))
			return true;
		request->step = (uint16_t)((table + 1) * STEPS_PER_TABLE);
	}
	return false;
}

/* With no classes, one running link is read, a table at each step, only to tell the operator. */
static bool next_sample(struct program *program, const struct port *port, struct request *request)
{
	const struct port *host = faces_host(port) ? port->peer : port;

	if (program->policy->qos_reported || !host->guid ||
	    host->guid != program->policy->qos_sample)
		return false;
	while (request->step < TABLES && !sets_needed(port, request->step))
		request->step++;
	if (request->step >= TABLES)
		return false;
	address_table(port, request->step, is_switch(port->node), request);
	return true;
}

static bool next_request(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	uint8_t tables[TABLES][SMP_DATA] = { 0 };
	struct held *held = &held_by(port)->qos;
	uint32_t digest = DIGEST_OF_NO_CLASSES;

	if (program->context->config->class_count) {
		plan_tables(program, port, tables);
		digest = digest_of(tables, sizeof(tables));
	}
	if (held_want(held, digest))
		request->step = 0;
	if (held->state != HELD_IN_DOUBT)
		return false;
	if (!request->step)
		held_by(port)->qos_refused = false;
	bool more = program->context->config->class_count ? next_for_classes(port, tables, request)
							  : next_sample(program, port, request);

	if (!more && held_by(port)->qos_refused)
		setting_failed(program, held);
	else if (!more)
		held_confirm(held);
	return more;
}

/* Devices start with SL N on VL N. Past their last lane, SLs go round again or all take that. */
static bool is_factory_map(const uint8_t *map)
{
	unsigned int lanes = 0;

	for (unsigned int sl = 0; sl < MAX_CLASSES; sl++) {
		unsigned int vl = map[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;

		if (!lanes && vl != sl)
			lanes = sl; /* 0 until this shows how many there are */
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

static void judge_sample(struct program *program, const struct port *port, enum table table,
			 const uint8_t *data)
{
	bool untouched = table == SL_MAP ? is_factory_map(data)
					 : has_even_weights(data, block_entries(port, table));

	if (!untouched)
		policy_report_found_qos(program->policy, port);
}

static bool differs_from_plan(const struct program *program, const struct port *port,
			      enum table table, const uint8_t *data)
{
	uint8_t tables[TABLES][SMP_DATA] = { 0 };
	size_t size = table == SL_MAP ? MAP_SIZE : 2 * block_entries(port, table);

	plan_tables(program, port, tables);
	return memcmp(data, tables[table], size) != 0;
}

static void take_answer(void *owner, struct port *port, const struct request *request,
			const uint8_t *data)
{
	struct program *program = owner;
	enum table table = request->attribute == UMAD_SM_ATTR_SLVL_TABLE
				   ? SL_MAP
				   : request->modifier >> BLOCK_SHIFT;

	if (request->method == UMAD_METHOD_SET)
		return;
	if (program->context->config->class_count)
		held_by(port)->qos_table_differs |= differs_from_plan(program, port, table, data);
	else
		judge_sample(program, port, table, data);
}

/* A port with other shares than planned is better than one that stays down. */
static bool take_refusal(void *owner, struct port *port, const struct request *request, int status)
{
	struct program *program = owner;

	/* A table that cannot be read is written, and one that cannot be written is passed over. */
	held_by(port)->qos_table_differs = request->method != UMAD_METHOD_SET;
	held_by(port)->qos_refused |= request->method == UMAD_METHOD_SET;
	if (request->method == UMAD_METHOD_SET && !held_by(port)->qos.failures)
		report_at(program->context, port, SEVERITY_WARNING, EVENT_POLICY,
			  "%s refused its %s, with status 0x%04x", port_label(port).text,
			  request->attribute == UMAD_SM_ATTR_SLVL_TABLE ? "SL-to-VL map"
									: "VL arbitration",
			  status);
	return true;
}

const struct task write_qos_task = {
	.what = "QoS tables",
	.next = next_request,
	.answered = take_answer,
	.failed = take_refusal,
};

bool qos_is_behind(const struct program *program, const struct port *port)
{
	uint8_t tables[TABLES][SMP_DATA] = { 0 };
	const struct held *held = &held_by(port)->qos;

	if (!program->context->config->class_count || !has_lanes(port))
		return false;
	plan_tables(program, port, tables);
	return !is_confirmed(held) || held->wanted != digest_of(tables, sizeof(tables));
}

/* Of a switch port's maps it reads the first and the last, as the task does before it writes. */
static bool ask_for_audit(const struct program *program, const struct port *port,
			  unsigned int *block, struct request *request)
{
	if (!program->context->config->class_count || qos_is_behind(program, port))
		return false;
	for (; *block < 2 * TABLES; ++*block) {
		unsigned int sets = sets_needed(port, *block / 2), step = *block % 2;

		if (step >= sets)
			continue;
		address_table(port, *block / 2,
			      step == GET_FIRST ? maps_all_inputs(port) : sets - 1, request);
		return true;
	}
	return false;
}

static enum audit_finding compare_for_audit(struct program *program, struct port *port,
					    unsigned int block, const struct request *request,
					    const uint8_t *data)
{
	(void)request;
	if (!differs_from_plan(program, port, block / 2, data))
		return AUDIT_SAME;
	held_doubt(&held_by(port)->qos);
	task_add(program->scheduler, port, TASK_WRITE_QOS);
	return AUDIT_DIFFERS;
}

const struct audit_part qos_audit = { "QoS tables", ask_for_audit, compare_for_audit };
