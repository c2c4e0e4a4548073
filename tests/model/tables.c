/* SwitchInfo, and the tables of switches and ports. Each grows as it is first written. */
#include "tests/model/private.h"

uint16_t serve_switch_info(struct model_mad *mad, bool set)
{
	struct model_node *sw = mad->to->node;
	uint8_t *info = mad->bytes + AT_DATA;

	if (set) {
		unsigned int old_top = sw->lft_top, top = get_be(info + 6, 2);
		unsigned int mft_top = get_be(info + 18, 2);

		if (top >= sw->lft_cap)
			return refuse(mad, "LinearFDBTop beyond the capacity");
		if (mft_top && (!sw->has_mft_top || mft_top < FIRST_MLID - 1 ||
				mft_top >= FIRST_MLID + (unsigned int)sw->mft_cap))
			return refuse(mad, "MulticastFDBTop unsupported or out of range");
		for (unsigned int lid = old_top; lid > top; lid--) {
			bool worked = route_works(sw, lid);

			sw->lft_top = lid - 1;
			if (worked)
				watch_kept_route(sw, lid, mad->sender);
		}
		sw->lft_top = top;
		sw->mft_top = mft_top;
		sw->lifetime = info[11] >> 3;
		if (info[11] & 4)
			sw->state_changed = false;
		for (unsigned int lid = old_top + 1; lid <= top; lid++)
			watch_route(sw, lid);
	}
	memset(info, 0, 64);
	put_be(info, 2, sw->lft_cap);
	put_be(info + 4, 2, sw->mft_cap);
	put_be(info + 6, 2, sw->lft_top);
	info[11] = sw->lifetime << 3 | sw->state_changed << 2 | sw->bulk_sl2vl;
	put_be(info + 14, 2, sw->can_enforce ? sw->ports[1].pkey_cap : 0);
	info[16] = (sw->can_enforce ? 0xc0 : 0) | sw->enhanced_port0 << 3;
	put_be(info + 18, 2, sw->mft_top);
	return STATUS_OK;
}

static uint8_t lft_entry(const struct model_node *sw, unsigned int lid)
{
	return lid < sw->lft_size ? sw->lft[lid] : sw->unwritten_route;
}

uint8_t model_lft(const struct model_node *sw, unsigned int lid)
{
	return lid <= sw->lft_top ? lft_entry(sw, lid) : NO_ROUTE;
}

void model_set_lft(struct model_node *sw, unsigned int lid, uint8_t port)
{
	if (lid >= sw->lft_size) {
		uint32_t size = lower(2 * (lid | 63) + 2, FIRST_MLID);

		sw->lft = resized(sw->lft, size);
		memset(sw->lft + sw->lft_size, sw->unwritten_route, size - sw->lft_size);
		sw->lft_size = size;
	}
	sw->lft[lid] = port;
	sw->rerouted_at = sw->model->now;
}

uint16_t serve_lft(struct model_mad *mad, bool set)
{
	struct model_node *sw = mad->to->node;
	uint8_t *ports = mad->bytes + AT_DATA;

	if (mad_modifier(mad) >= (sw->lft_cap + 63u) / 64)
		return refuse(mad, "LFT block beyond the capacity");
	for (unsigned int i = 0, lid = mad_modifier(mad) * 64; i < 64; i++, lid++) {
		if (set && ports[i] != lft_entry(sw, lid)) {
			bool worked = route_works(sw, lid);

			model_set_lft(sw, lid, ports[i]);
			watch_route(sw, lid);
			if (worked)
				watch_kept_route(sw, lid, mad->sender);
		}
		ports[i] = lft_entry(sw, lid);
	}
	return STATUS_OK;
}

static unsigned int positions(const struct model_node *sw)
{
	return sw->port_count / 16 + 1;
}

static uint16_t mft_word(const struct model_node *sw, unsigned int entry, unsigned int position)
{
	size_t at = entry * positions(sw) + position;

	return at < sw->mft_size ? sw->mft[at] : sw->unwritten_mask;
}

bool model_mft(const struct model_node *sw, unsigned int mlid, unsigned int port)
{
	unsigned int entry = mlid - FIRST_MLID;

	if (entry >= sw->mft_cap || (sw->mft_top && mlid > sw->mft_top))
		return false;
	return mft_word(sw, entry, port / 16) >> port % 16 & 1;
}

static void grow_mft(struct model_node *sw, unsigned int entries)
{
	size_t size = entries * positions(sw);

	if (size > sw->mft_size)
		sw->mft = resized(sw->mft, size * sizeof(*sw->mft));
	while (sw->mft_size < size)
		sw->mft[sw->mft_size++] = sw->unwritten_mask;
}

static void watch_branches(struct model_node *sw, unsigned int mlid, unsigned int position,
			   uint16_t added)
{
	for (unsigned int number = 16 * position; added; added >>= 1, number++)
		if (added & 1 && number <= sw->port_count)
			watch_branch(&sw->ports[number], mlid);
}

uint16_t serve_mft(struct model_mad *mad, bool set)
{
	struct model_node *sw = mad->to->node;
	unsigned int position = mad_modifier(mad) >> 28, block = mad_modifier(mad) & 0xfffffff;
	uint8_t *masks = mad->bytes + AT_DATA;

	if (position >= positions(sw) || block >= (sw->mft_cap + 31u) / 32)
		return refuse(mad, "MFT block or position beyond the capacity");
	if (set)
		grow_mft(sw, 32 * (block + 1));
	for (unsigned int entry = 32 * block; entry < 32 * (block + 1); entry++, masks += 2) {
		uint16_t old = mft_word(sw, entry, position), new = get_be(masks, 2);

		if (!set) {
			put_be(masks, 2, old);
			continue;
		}
		sw->mft[entry * positions(sw) + position] = new;
		watch_branches(sw, FIRST_MLID + entry, position, new & ~old);
	}
	return STATUS_OK;
}

/* On an adapter, a table is that of the port by which the request came in. */
static struct model_port *port_named(const struct model_mad *mad, unsigned int number)
{
	if (!on_switch(mad->to))
		return mad->to;
	return number <= mad->to->node->port_count ? &mad->to->node->ports[number] : NULL;
}

static void watch_pkeys(const struct model_port *port, const uint16_t *before)
{
	if (on_switch(port) || port->state != PORT_ACTIVE)
		return;
	for (int from = 0; from < port->pkey_cap; from++) {
		uint16_t key = before[from] & 0x7fff;

		if (!key || (port->set.pkeys[from] & 0x7fff) == key)
			continue;
		for (int to = 0; to < port->pkey_cap; to++)
			if ((port->set.pkeys[to] & 0x7fff) == key && (before[to] & 0x7fff) != key &&
			    from && to)
				violate(model_of(port), RULE_PKEY_MOVED,
					"P_Key %#x of %s moved from index %d to %d", key,
					port->node->name, from, to);
	}
}

uint16_t serve_pkeys(struct model_mad *mad, bool set)
{
	struct model_port *port = port_named(mad, mad_modifier(mad) >> 16);
	unsigned int first = (mad_modifier(mad) & 0xffff) * 32;
	uint8_t *keys = mad->bytes + AT_DATA;
	uint16_t before[MODEL_PKEYS];

	if (!port || first >= port->pkey_cap || (is_external(port) && !port->node->can_enforce))
		return refuse(mad, "P_Key block beyond the capacity");
	memcpy(before, port->set.pkeys, sizeof(before));
	for (unsigned int i = first; i < first + 32; i++, keys += 2) {
		if (set && i < port->pkey_cap)
			port->set.pkeys[i] = get_be(keys, 2);
		put_be(keys, 2, i < port->pkey_cap ? port->set.pkeys[i] : 0);
	}
	watch_pkeys(port, before);
	/* IPoIB's own interface follows index 0, and joins its groups again. */
	if ((before[0] ^ port->set.pkeys[0]) & 0x7fff)
		host_restart(port);
	return STATUS_OK;
}

uint8_t model_vl(const struct model_port *port, unsigned int input, unsigned int sl)
{
	return port->set.sl2vl ? port->set.sl2vl[input][sl / 2] >> (sl % 2 ? 0 : 4) & 15 : 0;
}

static uint8_t *sl2vl_row(struct model_port *port, unsigned int input)
{
	if (!port->set.sl2vl)
		port->set.sl2vl = zeroed(8 * (port->node->port_count + 1));
	return port->set.sl2vl[input];
}

uint16_t serve_sl2vl(struct model_mad *mad, bool set)
{
	const struct model_node *node = mad->to->node;
	uint32_t modifier = on_switch(mad->to) ? mad_modifier(mad) : 0;
	struct model_port *named = port_named(mad, modifier & 255);
	unsigned int input = modifier >> 8 & 255;
	bool all_inputs = modifier >> 17 & 1, all_outputs = modifier >> 16 & 1;
	uint8_t *table = mad->bytes + AT_DATA;

	if (!named || input > node->port_count || (modifier >> 16 && !node->bulk_sl2vl))
		return refuse(mad, "no such SL2VL table");
	if (!set) {
		memcpy(table, sl2vl_row(named, input), 8);
		return STATUS_OK;
	}
	EACH_PORT(port, node)
		for (unsigned int in = 0; in <= node->port_count; in++)
			if ((all_outputs || port == named) && (all_inputs || in == input))
				memcpy(sl2vl_row(port, in), table, 8);
	return STATUS_OK;
}

/* Each priority has eight entries, so blocks 2 and 4 do not exist. */
uint16_t serve_arbitration(struct model_mad *mad, bool set)
{
	struct model_port *port = port_named(mad, mad_modifier(mad) & 0xffff);
	unsigned int block = mad_modifier(mad) >> 16;
	uint8_t *table = mad->bytes + AT_DATA;

	if (!port || is_base_port0(port) || port->vl_cap == 1 || (block != 1 && block != 3))
		return refuse(mad, "no such VL arbitration block");
	if (!port->set.arbitration)
		port->set.arbitration = zeroed(4 * sizeof(*port->set.arbitration));
	if (set)
		memcpy(port->set.arbitration[block - 1], table, 16);
	memcpy(table, port->set.arbitration[block - 1], 64);
	return STATUS_OK;
}
