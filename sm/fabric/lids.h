/*
 * Decides which LIDs each port has, and remembers them by port GUID, as OpenSM's guid2lid cache
 * does.
 */
#pragma once

#include "sm/fabric/fabric.h"

enum { MAX_LMC = 7 };

struct guid2lid {
	uint64_t *owner; /* the port GUID at each of LID_LIMIT LIDs, or 0 */
	struct index by_guid; /* of each owner's first LID */
	uint64_t marks[LID_LIMIT / 64]; /* first LIDs, old or new, that have yet to be stored */
	bool changed; /* some may be marked */
};

void guid2lid_init(struct guid2lid *cache);
void guid2lid_free(struct guid2lid *cache);

/* Gives the port those LIDs in place of its old ones; whoever else had any of them loses all. */
void guid2lid_enter(struct guid2lid *cache, uint64_t guid, uint16_t lid, uint8_t lmc);
void guid2lid_erase(struct guid2lid *cache, uint64_t guid);

void guid2lid_mark(struct guid2lid *cache, unsigned int lid, bool unstored);

/* The port's first LID, or 0. */
uint16_t guid2lid_find(const struct guid2lid *cache, uint64_t guid);

/* The ports that wait for a new LID. They go by GUID, as they may be forgotten meanwhile. */
struct lid_queue {
	uint64_t *guids;
	size_t count, served; /* both are 0 once all are served */
	uint16_t spared_top; /* the LIDs up to this one are given last */
};

/*
 * Gives each attached port that has no LID (port->lid is 0) the one that its PortInfo shows, if
 * valid and free, or else the one in guid2lid. The others are queued leaf by leaf, so that a leaf's
 * routes will share few table blocks.
 */
void lids_keep(struct fabric *fabric, struct guid2lid *cache, uint8_t lmc, struct lid_queue *queue);

/* Gives new LIDs to at most that many of the queue. Ports that find none get FAULT_NO_LID. */
void lids_give(struct fabric *fabric, struct guid2lid *cache, uint8_t lmc, struct lid_queue *queue,
	       size_t most);
void lid_queue_clear(struct lid_queue *queue);

/* For a manager that only watches: takes note of the LIDs in use. */
void lids_note(struct fabric *fabric, struct guid2lid *cache, uint8_t lmc);

static inline uint16_t lid_shown(const struct port *port)
{
	return field(port->info, IB_PORT_LID_F);
}

/* One more than the highest LID that every switch can route. */
uint32_t lids_capacity(const struct fabric *fabric);
