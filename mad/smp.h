/* Builds the MADs that a manager sends, other than the SA's. */
#pragma once

#include "mad/wire.h"

/* The port to leave by at each hop; ports[0] is unused, as on the wire. */
struct directed_route {
	uint8_t hops;
	uint8_t ports[MAX_HOPS + 1];
};

/* A MAD with room of its own. Do not copy it: `packet` points at `smp`. */
struct outgoing {
	struct packet packet;
	struct umad_smp smp; /* other classes share its header, its key and the start of its data */
};

void smp_directed(struct outgoing *out, const struct directed_route *route);
void smp_by_lid(struct outgoing *out, uint16_t lid);

/* A MAD of a general service, such as performance management, for QP 1. */
void general_mad(struct outgoing *out, uint16_t lid, uint8_t mgmt_class, uint8_t class_version);

/* The same SMP with another method and a status, on its way back to the sender. */
void smp_reply(struct outgoing *out, const struct packet *request, uint8_t method, uint16_t status);

static inline bool is_smp(uint8_t mgmt_class)
{
	return mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	       mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED;
}

static inline const struct umad_smp *smp_of(const struct packet *packet)
{
	return (const struct umad_smp *)packet->mad;
}
