/* The records of LIDs, which guid2lid is a quick view of, and the keys of MLIDs. */
#pragma once

#include "sm/fabric/lids.h"
#include "sm/intent/intent.h"

/* By LID, so that two sides of a split that gave one LID away meet in one record. */
struct lid_record {
	uint64_t guid; /* 0 in a removal */
	uint16_t lid;
	uint8_t lmc;
};

struct key lid_key(unsigned int lid);
struct key lid_value(uint64_t guid, unsigned int lmc);
struct key mlid_key(unsigned int mlid);

/* False if it is not sound. */
bool lid_record_read(const struct record *record, struct lid_record *lid);

/*
 * Brings guid2lid into line with one record. False if that loses to a later one, as when two sides
 * of a split gave one port different LIDs.
 */
bool lids_follow_record(struct guid2lid *cache, const struct intent *intent,
			const struct record *record);

/* Brings the records into line with guid2lid, where that has changed. */
void lids_store(struct guid2lid *cache, struct intent *intent);

/* As much of that as fits in a turn of the loop. Says whether any is left. */
bool lids_store_some(struct guid2lid *cache, struct intent *intent);
