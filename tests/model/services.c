/* The agents behind QP 1: performance counters and congestion control. */
#include "tests/model/private.h"

enum { CLASS_INFO = 0x01, PORT_COUNTERS = 0x12, WIDE_COUNTERS = 0x1d };
enum { CC_INFO = 0x11, CC_KEY, CC_SWITCH = 0x14, CC_SWITCH_PORT, CC_ADAPTER, CC_TABLE };
enum { SERVICE_DATA = MAD_SIZE - AT_DATA, CC_TABLE_BLOCKS = 2 };

struct model_record {
	struct model_record *next;
	uint16_t attribute;
	uint32_t modifier;
	uint8_t data[SERVICE_DATA];
};

static uint16_t show_class(struct model_mad *mad, uint16_t capabilities, uint32_t capabilities2)
{
	uint8_t *info = memset(mad->bytes + AT_DATA, 0, SERVICE_DATA);

	info[0] = 1;
	info[1] = mad->bytes[2];
	put_be(info + 2, 2, capabilities);
	put_be(info + 4, 4, capabilities2 << 5 | 18);
	return STATUS_OK;
}

/* These stop at their highest value. */
static void show_narrow_counters(const struct model_port *port, uint8_t *data)
{
	static const struct {
		uint8_t at, bits;
	} layout[MODEL_COUNTERS] = {
		{ 4, 16 },  { 6, 8 },   { 7, 8 },   { 8, 16 },  { 10, 16 }, { 12, 16 },
		{ 14, 16 }, { 16, 8 },  { 17, 8 },  { 19, 4 },  { 19, 4 },  { 22, 16 },
		{ 24, 32 }, { 28, 32 }, { 32, 32 }, { 36, 32 }, { 40, 32 },
	};

	for (int i = 0; i < MODEL_COUNTERS; i++) {
		uint64_t most = (UINT64_C(1) << layout[i].bits) - 1;
		uint64_t value = port->counters[i] < most ? port->counters[i] : most;

		if (layout[i].bits == 4)
			data[layout[i].at] = data[layout[i].at] << 4 | value;
		else
			put_be(data + layout[i].at, layout[i].bits / 8, value);
	}
}

static void show_wide_errors(const struct model_port *port, uint8_t *data)
{
	for (int i = MODEL_SYMBOL_ERRORS; i <= MODEL_VL15_DROPPED; i++)
		put_be(data + 72 + 8 * i, 8, port->counters[i]);
	put_be(data + 168, 8, port->counters[MODEL_XMIT_WAIT]);
}

uint16_t serve_counters(struct model_mad *mad, bool set)
{
	struct model_node *node = mad->to->node;
	uint8_t *data = mad->bytes + AT_DATA;
	bool wide = mad_attribute(mad) == WIDE_COUNTERS && node->wide_counters;

	if (mad_attribute(mad) == CLASS_INFO)
		return show_class(mad, 1 << 12 | node->wide_counters << 9, node->wide_errors << 1);
	if (!wide && mad_attribute(mad) != PORT_COUNTERS)
		return STATUS_UNSUPPORTED;
	if (on_switch(mad->to) ? data[1] > node->port_count : data[1] != mad->to->number)
		return refuse(mad, "PortSelect names another port");
	struct model_port *port = &node->ports[data[1]];
	uint32_t selected = get_be(data + 2, 2);

	selected = wide ? (selected & 15) << MODEL_XMIT_DATA : selected | (data[18] & 1) << 16;
	for (int i = 0; set && i < MODEL_COUNTERS; i++)
		if (selected >> i & 1)
			port->counters[i] = 0;
	memset(data + 4, 0, SERVICE_DATA - 4);
	if (!wide)
		show_narrow_counters(port, data);
	for (int i = 0; wide && i < 4; i++)
		put_be(data + 8 + 8 * i, 8, port->counters[MODEL_XMIT_DATA + i]);
	if (wide && node->wide_errors)
		show_wide_errors(port, data);
	return STATUS_OK;
}

static struct model_record *find_record(const struct model_port *port, uint16_t attribute,
					uint32_t modifier)
{
	struct model_record *record = port->set.congestion;

	while (record && (record->attribute != attribute || record->modifier != modifier))
		record = record->next;
	return record;
}

const uint8_t *model_congestion(const struct model_port *port, uint16_t attribute,
				uint32_t modifier)
{
	const struct model_record *record = find_record(port, attribute, modifier);

	return record ? record->data : NULL;
}

void congestion_free(struct model_port *port)
{
	for (struct model_record *record; (record = port->set.congestion); free(record))
		port->set.congestion = record->next;
}

static bool has_congestion_attribute(const struct model_port *port, uint16_t attribute)
{
	if (on_switch(port))
		return attribute == CC_KEY || attribute == CC_SWITCH || attribute == CC_SWITCH_PORT;
	return attribute == CC_KEY || attribute == CC_ADAPTER || attribute == CC_TABLE;
}

uint16_t serve_congestion(struct model_mad *mad, bool set)
{
	struct model_port *port = addressed(mad->to);
	uint16_t attribute = mad_attribute(mad);
	struct model_record *record = find_record(port, attribute, mad_modifier(mad));
	uint8_t *data = mad->bytes + AT_DATA;

	if (attribute == CLASS_INFO)
		return show_class(mad, 0, 0);
	if (attribute == CC_INFO) {
		memset(data, 0, SERVICE_DATA);
		data[2] = on_switch(port) ? 0 : CC_TABLE_BLOCKS;
		return STATUS_OK;
	}
	if (!has_congestion_attribute(port, attribute))
		return STATUS_UNSUPPORTED;
	if (attribute == CC_TABLE && mad_modifier(mad) >= CC_TABLE_BLOCKS)
		return refuse(mad, "congestion table block beyond the capacity");
	if (set && !record) {
		record = zeroed(sizeof(*record));
		*record = (struct model_record){ port->set.congestion, attribute,
						 .modifier = mad_modifier(mad) };
		port->set.congestion = record;
	}
	if (set)
		memcpy(record->data, data, SERVICE_DATA);
	else if (record)
		memcpy(data, record->data, SERVICE_DATA);
	else
		memset(data, 0, SERVICE_DATA);
	return STATUS_OK;
}
