/* What the tables in force offer between two end ports, and which partitions they share. */
#pragma once

#include "sm/fabric/fabric.h"

enum { MTU_256 = 1, MTU_4096 = 5, PATH_MAX_LINKS = 255 };

/* The narrowest that a packet meets. */
struct path {
	uint8_t mtu; /* as coded: MTU_256 to MTU_4096 */
	uint32_t mbps;
};

/* The port that an LFT entry names; NULL if the node has no such port, or no cable in it. */
static inline const struct port *cabled_port(const struct node *node, unsigned int number)
{
	return number <= node->port_count && node->ports[number].peer ? &node->ports[number] : NULL;
}

/* The port by which a packet for `lid` leaves the node of `at`; NULL if it has no link there. */
const struct port *path_exit(const struct port *at, unsigned int lid);

/* Whether a packet for `lid` that left the switch by port `first` would come back to it. */
bool path_leads_back(const struct node *sw, unsigned int lid, uint8_t first);

/* Whether a packet that leaves the switch by port `first` reaches `lid` over Active links alone. */
bool path_arrives(const struct fabric *fabric, const struct node *sw, unsigned int lid,
		  uint8_t first);

/* Follows the route to `to_lid` and the one back to `from_lid`. False if either does not arrive. */
bool path_walk(const struct port *from, unsigned int from_lid, const struct port *to,
	       unsigned int to_lid, struct path *path);

/* What an end port's own link allows. */
struct path path_at(const struct port *port);

/* The best rate code within `mbps` that a port with these capabilities knows. */
uint8_t path_rate_code(uint32_t mbps, uint64_t capabilities);

/* The port's key for that partition, a full one if it has both kinds; 0 if it has none. */
uint16_t port_pkey(const struct port *port, uint16_t pkey);

/* Whether both are in that partition, and not both as limited members. A port reaches itself. */
bool ports_share(const struct port *a, const struct port *b, uint16_t pkey);

/* The first of a's keys that it shares with b, or 0. */
uint16_t shared_pkey(const struct port *a, const struct port *b);

static inline unsigned int mtu_bytes(unsigned int code)
{
	return code >= MTU_256 && code <= MTU_4096 ? 128U << code : 0;
}
