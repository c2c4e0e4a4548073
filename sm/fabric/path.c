/* What the tables in force offer between two end ports, and which partitions they share. */
#include "sm/fabric/path.h"

#include "sm/base/memory.h"

/* For a path that crosses no link of a known rate, such as that from a switch to itself. */
enum { NOMINAL_MBPS = 10000 };

/* In PortInfo. A walk reads them at every hop, where libibmad's accessor would double its cost. */
enum { NEIGHBOUR_MTU_BYTE = 36, MTU_CAP_BYTE = 41 };

static void lower_mtu(struct path *path, uint32_t mtu)
{
	if (mtu >= MTU_256 && mtu < path->mtu)
		path->mtu = mtu;
}

/* Port 0 of a switch has no link, and so neither a neighbour nor a rate that means anything. */
static void narrow(struct path *path, const struct port *port)
{
	uint32_t mbps = link_rate_mbps(port->rate);

	lower_mtu(path, port->info[MTU_CAP_BYTE] & 0xf);
	if (port->number == 0)
		return;
	lower_mtu(path, port->info[NEIGHBOUR_MTU_BYTE] >> 4);
	if (mbps && mbps < path->mbps)
		path->mbps = mbps;
}

const struct port *path_exit(const struct port *at, unsigned int lid)
{
	const struct node *node = at->node;

	return cabled_port(node, is_switch(node) ? switch_port_for(node, lid) : at->number);
}

bool path_leads_back(const struct node *sw, unsigned int lid, uint8_t first)
{
	const struct port *out = cabled_port(sw, first);

	for (int hop = 0; out && hop <= MAX_HOPS && is_switch(out->peer->node); hop++) {
		if (out->peer->node == sw)
			return true;
		out = path_exit(out->peer, lid);
	}
	return false;
}

bool path_arrives(const struct fabric *fabric, const struct node *sw, unsigned int lid,
		  uint8_t first)
{
	const struct port *target = fabric_port_at_lid(fabric, lid), *at = sw->ports;

	for (int hop = 0; target && hop <= MAX_HOPS && is_switch(at->node); hop++) {
		uint8_t number = hop ? switch_port_for(at->node, lid) : first;
		const struct port *out = cabled_port(at->node, number);

		if (number == 0)
			return at->node == target->node;
		if (!out || !link_is_active(out))
			return false;
		at = out->peer;
		if (at == target)
			return true;
	}
	return false;
}

/* One direction of a path. */
struct way {
	const struct port *at, *to;
	unsigned int lid;
};

static bool has_arrived(const struct way *way)
{
	return end_port_of(way->at) == way->to;
}

static bool advance(struct way *way, unsigned int links, struct path *path)
{
	if (has_arrived(way))
		return true;
	const struct port *out = path_exit(way->at, way->lid);

	if (!out || links == PATH_MAX_LINKS || (links && !is_switch(way->at->node)))
		return false;
	narrow(path, out);
	way->at = out->peer;
	return true;
}

static bool is_delivered(const struct way *way)
{
	return !is_switch(way->to->node) || switch_port_for(way->to->node, way->lid) == 0;
}

/* The two directions take turns, so that the processor waits for both at once. */
bool path_walk(const struct port *from, unsigned int from_lid, const struct port *to,
	       unsigned int to_lid, struct path *path)
{
	struct way there = { from, to, to_lid }, back = { to, from, from_lid };

	*path = (struct path){ .mtu = MTU_4096, .mbps = UINT32_MAX };
	if (from->number == 0 || from == to)
		narrow(path, from);
	if (to->number == 0)
		narrow(path, to);
	for (unsigned int links = 0; !has_arrived(&there) || !has_arrived(&back); links++)
		if (!advance(&there, links, path) || !advance(&back, links, path))
			return false;
	if (from != to && (!is_delivered(&there) || !is_delivered(&back)))
		return false;
	if (path->mbps == UINT32_MAX)
		path->mbps = NOMINAL_MBPS;
	return true;
}

struct path path_at(const struct port *port)
{
	struct path path;

	path_walk(port, port->lid, port, port->lid, &path);
	return path;
}

uint8_t path_rate_code(uint32_t mbps, uint64_t capabilities)
{
	/* Each code came with some width or speed, and drivers refuse those newer than they are. */
	static const uint64_t known_with[] = {
		[19] = CAP_WIDTH_2X,
		[20] = CAP_WIDTH_2X | CAP_HDR,
		[21] = CAP_HDR | CAP_NDR | CAP_XDR,
		[22] = CAP_HDR | CAP_NDR | CAP_XDR,
		[23] = CAP_NDR | CAP_XDR,
		[24] = 0, /* Linux lacks it */
		[25] = CAP_XDR,
	};
	enum { FIRST_NEW_CODE = 19 };
	uint8_t code = rate_code_at_most(mbps);

	while (code >= FIRST_NEW_CODE &&
	       (code >= COUNT(known_with) || !(known_with[code] & capabilities)))
		code = rate_code_at_most(rate_code_mbps(code) - 1);
	return code;
}

uint16_t port_pkey(const struct port *port, uint16_t pkey)
{
	uint16_t full = pkey | PKEY_FULL, found = 0;

	if (full == PKEY_FULL)
		return 0;
	for (size_t i = 0; i < port->pkey_count && found != full; i++)
		if ((port->pkeys[i] | PKEY_FULL) == full)
			found = port->pkeys[i];
	return found;
}

bool ports_share(const struct port *a, const struct port *b, uint16_t pkey)
{
	uint16_t key_a = port_pkey(a, pkey), key_b = port_pkey(b, pkey);

	return key_a && key_b && (a == b || ((key_a | key_b) & PKEY_FULL));
}

uint16_t shared_pkey(const struct port *a, const struct port *b)
{
	for (size_t i = 0; i < a->pkey_count; i++)
		if (ports_share(a, b, a->pkeys[i]))
			return port_pkey(a, a->pkeys[i]);
	return 0;
}
