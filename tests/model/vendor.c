/* NVIDIA's own attributes, and the rule that a manager only reads them, on NVIDIA's devices. */
#include "tests/model/private.h"

enum {
	PRIVATE_LFT_INFO = 0xff10,
	AR_INFO = 0xff20,
	EXTENDED_PORT_INFO = 0xff90,
	EXTENDED_NODE_INFO = 0xff91,
	VIRTUALIZATION_INFO = 0xffb0,
	VPORT_INFO = 0xffb1,
	VPORT_STATE = 0xffb3,
};

bool is_vendor_request(const struct model_mad *mad)
{
	return mad_class(mad) == CLASS_NVIDIA || (is_smp(mad) && mad_attribute(mad) >= 0xff00);
}

void vendor_watch(const struct model_mad *mad)
{
	if (!mad->sender || !is_vendor_request(mad))
		return;
	if (mad_method(mad) != UMAD_METHOD_GET)
		violate(model_of(mad->to), RULE_BAD_REQUEST, "%s was sent a vendor Set, of %#x",
			mad->to->node->name, mad_attribute(mad));
	else if (mad->to->node->vendor.foreign)
		refuse(mad, "another vendor's attribute");
}

void model_make_adaptive(struct model_node *sw, enum model_lft_set lft_set)
{
	struct model_vendor_node *vendor = &sw->vendor;

	vendor->modern = true;
	vendor->ar_byte_3 = 1;
	vendor->lft_set = lft_set;
	vendor->adaptive_since = sw->resets;
	vendor->shown_lft = resized(vendor->shown_lft, FIRST_MLID);
	for (unsigned int lid = 0; lid < FIRST_MLID; lid++)
		vendor->shown_lft[lid] = model_lft(sw, lid);
}

bool model_is_adaptive(const struct model_node *sw)
{
	return sw->vendor.shown_lft && sw->vendor.adaptive_since == sw->resets;
}

static void end_adapting(struct model_node *sw)
{
	for (unsigned int lid = 0; lid <= sw->lft_top; lid++)
		model_set_lft(sw, lid, sw->vendor.shown_lft[lid]);
	free(sw->vendor.shown_lft);
	sw->vendor.shown_lft = NULL;
}

uint16_t serve_adaptive_lft(struct model_mad *mad, bool set)
{
	struct model_node *sw = mad->to->node;
	uint8_t *ports = mad->bytes + AT_DATA;

	if (set && sw->vendor.lft_set == LFT_SET_ENDS_ADAPTING)
		end_adapting(sw);
	if (!model_is_adaptive(sw) || mad_modifier(mad) >= (sw->lft_cap + 63u) / 64)
		return serve_lft(mad, set);
	uint8_t *shown = sw->vendor.shown_lft + 64 * mad_modifier(mad);

	if (set && sw->vendor.lft_set == LFT_SET_CHANGES_STATIC_PORTS) {
		memcpy(shown, ports, 64);
		return serve_lft(mad, set);
	}
	memcpy(ports, shown, 64);
	return STATUS_OK;
}

/* Every bit that tells of an ability, and not of a mode that is on, is set. */
static uint16_t show_adaptive(const struct model_node *sw, uint16_t attribute, uint8_t *data)
{
	bool on = model_is_adaptive(sw);

	if (attribute == PRIVATE_LFT_INFO) {
		data[1] = data[2] = 2;
		data[3] = on ? sw->vendor.private_mode : 0;
	} else {
		data[0] = 0x28;
		data[3] = 0x0e | (on ? sw->vendor.ar_byte_3 : 0);
		data[20] = 0xc2;
		data[22] = on ? sw->vendor.ar_byte_22 : 0;
	}
	return STATUS_OK;
}

static uint16_t show_port(const struct model_mad *mad, uint8_t *data)
{
	const struct model_node *node = mad->to->node;

	if (mad_modifier(mad) > node->port_count)
		return refuse(mad, "no such port");
	const struct model_vendor_port *port = &node->ports[mad_modifier(mad)].vendor;

	data[7] = 1;
	data[11] = port->fdr10_enabled;
	data[15] = port->fdr10_active;
	data[44] = port->management << 7;
	data[47] = port->special ? 0x80 | port->special : 0;
	return STATUS_OK;
}

static uint16_t show_vport(const struct model_port *port, uint32_t modifier, uint8_t *data)
{
	const struct model_vendor_port *vendor = &port->vendor;
	unsigned int index = vendor->vport_reading == VPORT_INDEX_HIGH ? modifier >> 16 : 0;

	if (index > vendor->vport_top || (modifier && vendor->vport_reading == VPORT_INDEX_REFUSED))
		return STATUS_INVALID;
	data[0] = vendor->vport_states[index] << 4 | 1 << 2;
	put_be(data + 12, 8, index ? UINT64_C(0x0200000000000000) + index : port->guid);
	return STATUS_OK;
}

static uint16_t show_virtual(const struct model_mad *mad, uint8_t *data)
{
	const struct model_vendor_port *vendor = &mad->to->vendor;
	unsigned int first = 128 * mad_modifier(mad);

	if (!vendor->vport_capacity)
		return STATUS_UNSUPPORTED;
	if (mad_attribute(mad) == VPORT_INFO)
		return show_vport(mad->to, mad_modifier(mad), data);
	if (mad_attribute(mad) == VIRTUALIZATION_INFO) {
		put_be(data, 2, vendor->vport_capacity);
		put_be(data + 2, 2, vendor->vport_top);
		data[4] = vendor->virtualized << 7 | 1 << 5;
		data[6] = vendor->vport_revision;
		return STATUS_OK;
	}
	if (first > vendor->vport_top)
		return refuse(mad, "VPortState block beyond the top");
	for (unsigned int i = 0; i < 128 && first + i < MODEL_VPORTS; i++)
		data[i / 2] |= vendor->vport_states[first + i] << (i % 2 ? 0 : 4);
	return STATUS_OK;
}

/* After the key and 32 bytes about the hardware come the firmware's, and then its wide numbers. */
static uint16_t serve_general_info(struct model_mad *mad)
{
	const uint16_t *version = mad->to->node->vendor.firmware;
	uint8_t *firmware = mad->bytes + 24 + 8 + 32;

	if (mad_attribute(mad) != 0x17 || !version[0])
		return STATUS_UNSUPPORTED;
	for (size_t i = 0; i < 3; i++) {
		firmware[1 + i] = (uint8_t)version[i];
		put_be(firmware + 36 + 4 * i, 4, version[2] > UINT8_MAX ? version[i] : 0);
	}
	memcpy(firmware + 16, "MT_0000000223", sizeof("MT_0000000223"));
	return STATUS_OK;
}

uint16_t serve_vendor(struct model_mad *mad)
{
	const struct model_node *node = mad->to->node;
	uint8_t *data = memset(mad->bytes + AT_DATA, 0, 64);
	bool reads = mad_method(mad) == UMAD_METHOD_GET && node->vendor.modern;

	if (mad_class(mad) == CLASS_NVIDIA)
		return serve_general_info(mad);
	switch (reads ? mad_attribute(mad) : 0) {
	case AR_INFO:
	case PRIVATE_LFT_INFO:
		return on_switch(mad->to) ? show_adaptive(node, mad_attribute(mad), data)
					  : STATUS_UNSUPPORTED;
	case EXTENDED_PORT_INFO:
		return show_port(mad, data);
	case EXTENDED_NODE_INFO:
		data[15] = node->vendor.planes > 1 ? 2 : 1;
		data[19] = 4;
		return STATUS_OK;
	case VIRTUALIZATION_INFO:
	case VPORT_INFO:
	case VPORT_STATE:
		return show_virtual(mad, data);
	default:
		return STATUS_UNSUPPORTED;
	}
}

void model_vendor_trap(struct model_port *port, uint16_t number)
{
	struct model_mad *mad =
		model_request(port, CLASS_SMP, UMAD_METHOD_TRAP, UMAD_ATTR_NOTICE, MAD_SIZE);
	uint8_t *notice = mad->bytes + AT_DATA;

	put_be(mad->bytes + AT_TID, 8, ++model_of(port)->own->serial);
	notice[0] = 4;
	put_be(notice + 1, 3, 0x0002c9);
	put_be(notice + 6, 2, port->set.lid);
	put_be(notice + 12, 2, port->set.lid);
	put_be(notice + 62, 2, number);
	wire_send(mad, 0);
}
