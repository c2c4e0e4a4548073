/* Each switch's MFT: the port masks that it holds, and those that the trees want of it. */
#include "sm/mcast/trees.h"

#include "sm/base/memory.h"
#include "sm/held/held.h"

const struct masks *masks_in(const struct mft_block *block, unsigned int position)
{
	static const struct masks zero;

	return block->masks ? &block->masks[position] : &zero;
}

struct masks *masks_to_change(struct multicast_switch *sw, unsigned int number,
			      unsigned int position)
{
	struct mft_block *block = &sw->blocks[number];

	if (!block->masks)
		block->masks = allocate(sw->positions, sizeof(*block->masks));
	block->dirty = sw->dirty = true;
	return &block->masks[position];
}

static const struct mft_block *block_of(const struct multicast_switch *sw, unsigned int index)
{
	return index / MFT_BLOCK < sw->block_count ? &sw->blocks[index / MFT_BLOCK] : NULL;
}

void mft_want(struct multicast_switch *sw, unsigned int index, unsigned int port, bool wanted)
{
	uint16_t bit = 1U << port % MFT_POSITION;

	if (!block_of(sw, index))
		return;
	uint16_t *mask = masks_to_change(sw, index / MFT_BLOCK, port / MFT_POSITION)->wanted;

	mask += index % MFT_BLOCK;
	*mask = wanted ? *mask | bit : *mask & ~bit;
}

void mft_want_none(struct multicast_switch *sw, unsigned int index)
{
	const struct mft_block *block = block_of(sw, index);

	for (unsigned int position = 0; block && block->masks && position < sw->positions;
	     position++)
		masks_to_change(sw, index / MFT_BLOCK, position)->wanted[index % MFT_BLOCK] = 0;
}

bool mft_strays(const struct multicast_switch *sw, unsigned int index, unsigned int port)
{
	const struct mft_block *block = block_of(sw, index);
	unsigned int position = port / MFT_POSITION;

	if (!block)
		return false;
	const struct masks *masks = masks_in(block, position);
	unsigned int held = block->known >> position & 1 ? masks->held[index % MFT_BLOCK] : 0xffff;

	return (held & ~masks->wanted[index % MFT_BLOCK]) >> port % MFT_POSITION & 1;
}

bool mft_held(const struct multicast_switch *sw, unsigned int block, unsigned int position,
	      uint8_t *data)
{
	for (size_t i = 0; i < MFT_BLOCK; i++)
		put_be(data + 2 * i, 2, masks_in(&sw->blocks[block], position)->held[i]);
	return sw->blocks[block].known >> position & 1;
}

void mft_forget(struct multicast_switch *sw)
{
	for (unsigned int block = 0; block < sw->block_count; block++)
		free(sw->blocks[block].masks);
	free(sw->blocks);
	sw->blocks = NULL;
	sw->block_count = sw->top = 0;
	sw->dirty = false;
}

void multicast_switch_found(struct multicast *multicast, struct node *node)
{
	struct multicast_switch *sw = multicast_switch_of(multicast, node);

	mft_forget(sw);
	sw->inherited = node->tables->running;
	if (sw->inherited)
		multicast_begin_grace(multicast);
	multicast->capacity = 0;
	multicast->drawn = false;
	if (sw->branches.count)
		multicast_redraw_all(multicast);
}

bool multicast_is_refused(const struct node *sw)
{
	return sw->tables->held->mft.failures;
}
