/* What the reading and the writing of LFTs have in common. */
#pragma once

#include "sm/fabric/fabric.h"

static inline bool has_bit(const uint64_t *bits, unsigned int block)
{
	return bits[block / 64] >> block % 64 & 1;
}

static inline void set_bit(uint64_t *bits, unsigned int block, bool value)
{
	bits[block / 64] &= ~(UINT64_C(1) << block % 64);
	bits[block / 64] |= (uint64_t)value << block % 64;
}

static inline unsigned int held_top(const struct node *sw)
{
	return field(sw->tables->info, IB_SW_LINEAR_FDB_TOP_F);
}

static inline unsigned int within_capacity(const struct node *sw, unsigned int lid)
{
	unsigned int capacity = switch_lid_capacity(sw);

	return lid < capacity ? lid : capacity - 1;
}
