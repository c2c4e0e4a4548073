/* Standard congestion control (class 0x21), for the devices whose ClassPortInfo claims it. */
#include "sm/program/internal.h"

enum { CLASS_VERSION = 2, ENTRIES_PER_BLOCK = 64 };

/* The task's steps. The Sets are the blocks of an adapter's table, and then the setting. */
enum { ASK_CLASS, ASK_CAPACITY, FIRST_SET };

/* Places and sizes in bytes that libibmad has no field for, and bits of a switch's Control_Map. */
enum { LIST_AT = 4, SL_ENTRY_SIZE = 8, VICTIM_MASK_END = 36 };
enum { SETS_VICTIMS = 1, SETS_THRESHOLD = 4, SETS_MARKING_RATE = 16 };

/* Hosts mark no packets, so the ports that face them mark whenever they are held up. */
static void fill_switch_setting(const struct congestion_settings *settings, const struct node *sw,
				uint8_t *data)
{
	set_field(data, IB_CC_SWITCH_CONGESTION_SETTING_CONTROL_MAP_F,
		  SETS_VICTIMS | SETS_THRESHOLD | SETS_MARKING_RATE);
	set_field(data, IB_CC_SWITCH_CONGESTION_SETTING_THRESHOLD_F, settings->threshold);
	set_field(data, IB_CC_SWITCH_CONGESTION_SETTING_PACKET_SIZE_F, settings->packet_size);
	set_field(data, IB_CC_SWITCH_CONGESTION_SETTING_MARKING_RATE_F, settings->marking_rate);
	FOR_EACH_CABLE_PORT(port, sw)
		if (faces_host(port))
			data[VICTIM_MASK_END - 1 - port->number / 8] |= 1U << port->number % 8;
}

static void fill_adapter_setting(const struct congestion_settings *settings, uint8_t *data)
{
	set_field(data, IB_CC_CA_CONGESTION_SETTING_CONTROL_MAP_F, (1U << SL_COUNT) - 1);
	for (size_t sl = 0; sl < SL_COUNT; sl++) {
		uint8_t *entry = data + LIST_AT + sl * SL_ENTRY_SIZE;

		set_field(entry, IB_CC_CA_CONGESTION_ENTRY_CCTI_TIMER_F, settings->ccti_timer);
		set_field(entry, IB_CC_CA_CONGESTION_ENTRY_CCTI_INCREASE_F,
			  settings->ccti_increase);
		set_field(entry, IB_CC_CA_CONGESTION_ENTRY_TRIGGER_THRESHOLD_F,
			  settings->trigger_threshold);
		set_field(entry, IB_CC_CA_CONGESTION_ENTRY_CCTI_MIN_F, settings->ccti_min);
	}
}

static void fill_table_block(const struct congestion_settings *settings, size_t entries,
			     size_t block, uint8_t *data)
{
	size_t first = block * ENTRIES_PER_BLOCK;

	set_field(data, IB_CC_CONGESTION_CONTROL_TABLE_CCTI_LIMIT_F, (uint32_t)entries - 1);
	for (size_t i = 0; i < ENTRIES_PER_BLOCK && first + i < entries; i++)
		put_be(data + LIST_AT + 2 * i, 2, settings->table[first + i]);
}

/* An adapter gets as much of the table as it holds, and then the setting that puts it to use. */
static bool next_set(const struct congestion_settings *settings, const struct port *port,
		     const uint8_t *setting, struct request *request)
{
	size_t room = (size_t)held_by(port)->congestion_blocks * ENTRIES_PER_BLOCK;
	size_t entries = settings->table_size < room ? settings->table_size : room;
	size_t blocks = (entries + ENTRIES_PER_BLOCK - 1) / ENTRIES_PER_BLOCK;
	size_t done = request->step - FIRST_SET;

	if (done < blocks) {
		request_set(request, IB_CC_ATTR_CONGESTION_CONTROL_TABLE, (uint32_t)done);
		fill_table_block(settings, entries, done, request->data);
		return true;
	}
	if (done > blocks)
		return false;
	memcpy(request->data, setting, REQUEST_DATA);
	if (is_switch(port->node)) {
		request_set(request, IB_CC_ATTR_SWITCH_CONGESTION_SETTING, 0);
		return true;
	}
	request_set(request, IB_CC_ATTR_CA_CONGESTION_SETTING, 0);
	return blocks > 0;
}

/* Returns a digest of all that the port is to be sent. */
static uint32_t plan_setting(const struct congestion_settings *settings, const struct port *port,
			     uint8_t setting[REQUEST_DATA])
{
	if (is_switch(port->node)) {
		fill_switch_setting(settings, port->node, setting);
		return digest_of(setting, REQUEST_DATA);
	}
	fill_adapter_setting(settings, setting);
	const uint32_t parts[] = {
		digest_of(setting, REQUEST_DATA),
		digest_of(settings->table, settings->table_size * sizeof(*settings->table)),
	};

	return digest_of(parts, sizeof(parts));
}

static bool next_request(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	const struct congestion_settings *settings = program->context->config->congestion;
	uint8_t setting[REQUEST_DATA] = { 0 };

	if (!settings || port->node->type == NODE_ROUTER)
		return false;
	if (!is_end_port(port) || !election_may_write(program->election)) {
		/*
		 * A switch port's link changes its switch's victim mask. Without mastery the task
		 * waits.
		 */
		task_add(program->scheduler, end_port_of(port), TASK_CONGESTION);
		return false;
	}
	struct held *held = &held_by(port)->congestion;

	if (held_want(held, plan_setting(settings, port, setting)))
		request->step = ASK_CLASS;
	if (is_confirmed(held))
		return false;
	held_doubt(held);
	request->mgmt_class = UMAD_CLASS_CONG_MGMT;
	request->class_version = CLASS_VERSION;
	request->key = settings->key;
	if (request->step == ASK_CLASS)
		request->attribute = UMAD_ATTR_CLASS_PORT_INFO;
	else if (request->step == ASK_CAPACITY)
		request->attribute = IB_CC_ATTR_CONGESTION_INFO;
	else if (!next_set(settings, port, setting, request))
		held_confirm(held);
	return !is_confirmed(held);
}

static void take_answer(void *owner, struct port *port, const struct request *request,
			const uint8_t *data)
{
	(void)owner;
	if (request->attribute == IB_CC_ATTR_CONGESTION_INFO && !is_switch(port->node))
		held_by(port)->congestion_blocks =
			(uint8_t)field(data, IB_CC_CONGESTION_INFO_CONTROL_TABLE_CAP_F);
}

static bool take_failure(void *owner, struct port *port, const struct request *request, int status)
{
	struct program *program = owner;
	struct held *held = &held_by(port)->congestion;
	bool was_set = request->method == UMAD_METHOD_SET;

	/* A device that refuses the Gets lacks the class, and so has all that it can hold. */
	if (!was_set && status != STATUS_UNANSWERED)
		held_confirm(held);
	else if (setting_failed(program, held) && was_set)
		report_at(program->context, port, SEVERITY_WARNING, EVENT_POLICY,
			  "%s %s its congestion control settings", port_label(port).text,
			  status == STATUS_UNANSWERED ? "ignored" : "refused");
	return false;
}

bool congestion_is_behind(const struct program *program, const struct port *port)
{
	const struct congestion_settings *settings = program->context->config->congestion;
	const struct held *held = &held_by(port)->congestion;
	uint8_t setting[REQUEST_DATA] = { 0 };

	return settings && is_end_port(port) && port->node->type != NODE_ROUTER &&
	       (!is_confirmed(held) || held->wanted != plan_setting(settings, port, setting));
}

static bool may_write(const void *owner)
{
	const struct program *program = owner;

	return election_may_write(program->election);
}

const struct task congestion_task = {
	.what = "congestion control",
	.next = next_request,
	.answered = take_answer,
	.failed = take_failure,
	.is_permitted = may_write,
};
