/*
 * Keeps the switches' forwarding tables. On a tree most blocks are the same on hundreds of
 * switches, so each content is stored once. A block therefore never changes, and is replaced whole.
 */
#include "sm/base/memory.h"
#include "sm/fabric/fabric.h"

struct shared_block {
	uint64_t hash;
	uint32_t users;
	uint8_t ports[ROUTE_BLOCK];
};

static uint64_t hash_of(const uint8_t *ports)
{
	uint64_t words[ROUTE_BLOCK / sizeof(uint64_t)], hash = 0;

	memcpy(words, ports, ROUTE_BLOCK);
	for (size_t i = 0; i < COUNT(words); i++)
		hash = mix(hash, words[i]);
	return hash;
}

/* Of two contents with one hash, the later is not found again, and so merely is not shared. */
static const uint8_t *share(struct index *blocks, const uint8_t *ports)
{
	uint64_t hash = hash_of(ports), *key = index_find(blocks, hash);
	struct shared_block *block = key ? OWNER_OF(key, struct shared_block, hash) : NULL;

	if (!block || memcmp(block->ports, ports, ROUTE_BLOCK) != 0) {
		ALLOCATE(block, 1)->hash = hash;
		memcpy(block->ports, ports, ROUTE_BLOCK);
		index_add(blocks, &block->hash);
	}
	block->users++;
	return block->ports;
}

static void release(struct index *blocks, const uint8_t *ports)
{
	struct shared_block *block = OWNER_OF(ports, struct shared_block, ports);

	if (--block->users)
		return;
	index_remove(blocks, &block->hash);
	free(block);
}

void switch_grow_table(struct node *sw, uint32_t lids)
{
	struct switch_tables *tables = sw->tables;
	uint32_t first = tables->lft_size / ROUTE_BLOCK,
		 end = (lids + ROUTE_BLOCK - 1) / ROUTE_BLOCK;
	uint8_t dropped[ROUTE_BLOCK];

	if (end <= first)
		return;
	tables->lft = reallocate(tables->lft, end, sizeof(*tables->lft));
	tables->lft[first] = share(tables->blocks, memset(dropped, ROUTE_NO_PORT, ROUTE_BLOCK));
	for (uint32_t block = first + 1; block < end; block++)
		tables->lft[block] = tables->lft[first];
	OWNER_OF(tables->lft[first], struct shared_block, ports)->users += end - first - 1;
	tables->lft_size = end * ROUTE_BLOCK;
}

void switch_empty_table(struct node *sw)
{
	struct switch_tables *tables = sw->tables;

	for (uint32_t block = 0; block < tables->lft_size / ROUTE_BLOCK; block++)
		release(tables->blocks, tables->lft[block]);
	free(tables->lft);
	tables->lft = NULL;
	tables->lft_size = 0;
}

void switch_set_block(struct node *sw, uint32_t block, const uint8_t *ports)
{
	struct switch_tables *tables = sw->tables;

	switch_grow_table(sw, (block + 1) * ROUTE_BLOCK);
	const uint8_t *old = tables->lft[block];

	tables->lft[block] = share(tables->blocks, ports);
	release(tables->blocks, old);
}

void switch_set_port(struct node *sw, unsigned int lid, uint8_t port)
{
	uint8_t ports[ROUTE_BLOCK];

	switch_grow_table(sw, lid + 1);
	memcpy(ports, sw->tables->lft[lid / ROUTE_BLOCK], ROUTE_BLOCK);
	ports[lid % ROUTE_BLOCK] = port;
	switch_set_block(sw, lid / ROUTE_BLOCK, ports);
}
