/* A device's management agent: the M_Key check, and the attributes that name it. */
#include "tests/model/private.h"

uint16_t refuse(const struct model_mad *mad, const char *why)
{
	if (mad->sender && !was_lately_misled(mad->sender))
		violate(model_of(mad->to), RULE_BAD_REQUEST, "%s: attribute %#x, modifier %#x: %s",
			mad->to->node->name, mad_attribute(mad), mad_modifier(mad), why);
	return STATUS_INVALID;
}

static uint16_t serve_node_info(struct model_mad *mad, bool set)
{
	const struct model_node *node = mad->to->node;
	uint8_t *info = memset(mad->bytes + AT_DATA, 0, 64);

	info[0] = info[1] = 1;
	info[2] = node->kind;
	info[3] = node->port_count;
	put_be(info + 4, 8, node->system_guid);
	put_be(info + 12, 8, node->guid);
	put_be(info + 20, 8, addressed(mad->to)->guid);
	put_be(info + 28, 2, addressed(mad->to)->pkey_cap);
	put_be(info + 30, 2, node->kind == MODEL_SWITCH ? 0xd2f0 : 0x101b);
	info[36] = mad->to->number;
	put_be(info + 37, 3, node->vendor.foreign ? 0x001175 : 0x0002c9);
	return set ? refuse(mad, "read-only") : STATUS_OK;
}

static uint16_t serve_description(struct model_mad *mad, bool set)
{
	const char *name = mad->to->node->name;

	memcpy(memset(mad->bytes + AT_DATA, 0, 64), name, strnlen(name, 64));
	return set ? refuse(mad, "read-only") : STATUS_OK;
}

static uint16_t serve_guids(struct model_mad *mad, bool set)
{
	put_be(memset(mad->bytes + AT_DATA, 0, 64), 8, addressed(mad->to)->guid);
	return set || mad_modifier(mad) ? STATUS_INVALID : STATUS_OK;
}

static uint16_t serve(struct model_mad *mad, bool set)
{
	bool sw = on_switch(mad->to);

	if (mad_class(mad) == CLASS_COUNTERS)
		return serve_counters(mad, set);
	if (mad_class(mad) == CLASS_CONGESTION)
		return serve_congestion(mad, set);
	if (is_vendor_request(mad))
		return serve_vendor(mad);
	if (is_smp(mad) && mad_attribute(mad) == UMAD_SM_ATTR_LINEAR_FT &&
	    model_is_adaptive(mad->to->node))
		return serve_adaptive_lft(mad, set);
	switch (is_smp(mad) ? mad_attribute(mad) : 0) {
	case UMAD_SM_ATTR_NODE_DESC:
		return serve_description(mad, set);
	case UMAD_SM_ATTR_NODE_INFO:
		return serve_node_info(mad, set);
	case UMAD_SM_ATTR_SWITCH_INFO:
		return sw ? serve_switch_info(mad, set) : STATUS_UNSUPPORTED;
	case UMAD_SM_ATTR_GUID_INFO:
		return serve_guids(mad, set);
	case UMAD_SM_ATTR_PORT_INFO:
		return serve_port_info(mad, set);
	case UMAD_SM_ATTR_PKEY_TABLE:
		return serve_pkeys(mad, set);
	case UMAD_SM_ATTR_SLVL_TABLE:
		return serve_sl2vl(mad, set);
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		return serve_arbitration(mad, set);
	case UMAD_SM_ATTR_LINEAR_FT:
		return sw ? serve_lft(mad, set) : STATUS_UNSUPPORTED;
	case UMAD_SM_ATTR_MCAST_FT:
		return sw ? serve_mft(mad, set) : STATUS_UNSUPPORTED;
	default:
		return STATUS_UNSUPPORTED;
	}
}

static bool key_admits(const struct model_mad *mad)
{
	struct model_port *port = addressed(mad->to);
	struct model_settings *set = &port->set;
	uint64_t now = model_of(port)->now;

	if (set->lease_ends && now >= set->lease_ends)
		set->lease_ends = set->protection = 0;
	if (!set->m_key || get_be(mad->bytes + AT_KEY, 8) == set->m_key) {
		set->lease_ends = 0;
		return true;
	}
	if (mad_method(mad) == UMAD_METHOD_GET && set->protection < 2)
		return true;
	set->key_violations += set->key_violations < UINT16_MAX;
	if (set->lease && !set->lease_ends)
		set->lease_ends = now + set->lease * SECONDS;
	port->node->unheard_at = now;
	trap_raise(port, TRAP_BAD_KEY);
	return false;
}

static bool is_heard(const struct model_mad *mad)
{
	struct model_node *node = mad->to->node;

	if (node->mute) {
		note_unheard(node, mad->sender);
	}
	if (node->mute || (mad_class(mad) == CLASS_CONGESTION && !node->has_congestion_control))
		return false;
	if (is_vendor_request(mad) && node->vendor.deaf)
		return false;
	return is_smp(mad) ? key_admits(mad) : mad->target_qp == 1;
}

static uint16_t respond(struct model_mad *mad)
{
	bool set = mad_method(mad) == UMAD_METHOD_SET;

	if (mad->bytes[0] != 1 || mad->bytes[2] != (mad_class(mad) == CLASS_CONGESTION ? 2 : 1))
		return refuse(mad, "wrong version");
	if (!set && mad_method(mad) != UMAD_METHOD_GET)
		return refuse(mad, "wrong method");
	if (mad->fate == FATE_BUSY)
		return STATUS_BUSY;
	if (set && mad->to->node->refuses_sets)
		return STATUS_INVALID;
	if (set && mad->fate == FATE_FEIGN)
		return STATUS_OK;
	if (set) {
		model_of(mad->to)->last_set_at = model_of(mad->to)->now;
		stir(model_of(mad->to));
	}
	return serve(mad, set);
}

void agent_receive(struct model_mad *mad)
{
	if (mad->misled && mad->sender)
		mad->sender->own->misled_at = mad->to->node->misled_at = model_of(mad->to)->now;
	vendor_watch(mad);
	if (!is_heard(mad)) {
		free(mad);
	} else if (mad_method(mad) == UMAD_METHOD_TRAP_REPRESS) {
		trap_repress(mad);
		free(mad);
	} else {
		uint16_t status = respond(mad);

		if (status != STATUS_OK)
			memset(mad->bytes + AT_DATA, 0x5a, 64);
		wire_answer(mad, status);
	}
}
