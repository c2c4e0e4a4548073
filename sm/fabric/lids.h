/* Decides which LIDs each port has, and remembers them for ports that are away. */
#pragma once

#include "sm/fabric/fabric.h"

enum { MAX_LMC = 7 };

struct lid_book {
	uint64_t *owner; /* the port GUID at each of LID_LIMIT LIDs, or 0 */
	struct index by_guid; /* of each owner's first LID */
	bool changed; /* since it was last saved */
};

void lid_book_init(struct lid_book *book);
void lid_book_free(struct lid_book *book);

/* Gives the port those LIDs in place of its old ones; whoever else had any of them loses all. */
void lid_book_enter(struct lid_book *book, uint64_t guid, uint16_t lid, uint8_t lmc);
void lid_book_erase(struct lid_book *book, uint64_t guid);

/* The port's first LID, or 0. */
uint16_t lid_book_find(const struct lid_book *book, uint64_t guid);

/*
 * Gives a LID to each attached port that has none (port->lid is 0): the one that its PortInfo
 * shows, if valid and free; else the one in the book; else a new one, leaf by leaf, so that a
 * leaf's routes share few table blocks. Ports that find none get FAULT_NO_LID.
 */
void lids_assign(struct fabric *fabric, struct lid_book *book, uint8_t lmc);

/* The first part of that, for a manager that only watches: it takes note of LIDs in use. */
void lids_note(struct fabric *fabric, struct lid_book *book, uint8_t lmc);

static inline uint16_t lid_shown(const struct port *port)
{
	return field(port->info, IB_PORT_LID_F);
}

/* One more than the highest LID that every switch can route. A LinearFDBCap of 0 is no limit. */
uint32_t lids_capacity(const struct fabric *fabric);
