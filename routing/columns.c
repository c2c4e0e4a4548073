/* The tables, stored by LID: what was planned, and a copy only where a failure bends it. */
#include "routing/state.h"

static uint8_t *widen(uint8_t *entries, uint32_t old_size, uint32_t size)
{
	GROW(entries, old_size, size);
	memset(entries + old_size, ROUTE_NO_PORT, size - old_size);
	return entries;
}

void route_widen_columns(struct router *router, uint32_t capacity)
{
	FOR_EACH_COLUMN(router, column) {
		bool bent = column->live != column->base;

		column->base = widen(column->base, router->capacity, capacity);
		column->live =
			bent ? widen(column->live, router->capacity, capacity) : column->base;
	}
}

/* Blank if the LID is new. Other columns may move in memory. */
struct column *route_column(struct router *router, uint32_t lid)
{
	if (lid >= router->lid_end) {
		uint32_t end = (lid + lid / 8) / ROUTE_BLOCK * ROUTE_BLOCK + ROUTE_BLOCK;

		GROW(router->columns, router->lid_end, end);
		router->lid_end = end;
	}
	struct column *column = &router->columns[lid];

	if (!column->base)
		column->base = column->live = widen(NULL, 0, router->capacity);
	return column;
}

void route_free_column(struct column *column)
{
	route_keep_live(column);
	free(column->base);
	*column = (struct column){ 0 };
}

static void mark_changed(struct router *router, uint32_t x, const struct column *column)
{
	size_t block = (size_t)(column - router->columns) / ROUTE_BLOCK;

	router->slots[x].changed[block / 64] |= UINT64_C(1) << block % 64;
}

/* Returns whether any entry changed. */
bool route_set_live(struct router *router, struct column *column, const uint8_t *entries)
{
	enum { CHUNK = 32 };
	uint32_t count = router->count;

	if (!memcmp(entries, column->live, count) && column->live == column->base)
		return router->planning;
	bool changed = router->planning;

	for (uint32_t first = 0; first < count && !router->planning; first += CHUNK) {
		if (first + CHUNK <= count && !memcmp(entries + first, column->live + first, CHUNK))
			continue;
		for (uint32_t x = first; x < first + CHUNK && x < count; x++)
			if (entries[x] != column->live[x]) {
				mark_changed(router, x, column);
				changed = true;
			}
	}
	if (column->fresh)
		memcpy(column->base, entries, count);
	if (!memcmp(entries, column->base, count)) {
		if (column->live != column->base)
			free(column->live);
		column->live = column->base;
		return changed;
	}
	if (column->live == column->base)
		column->live = widen(NULL, 0, router->capacity);
	memcpy(column->live, entries, count);
	return changed;
}

void route_keep_live(struct column *column)
{
	if (column->live != column->base)
		free(column->base);
	column->base = column->live;
}

void route_forget_port(struct router *router, uint32_t x, uint8_t port)
{
	FOR_EACH_COLUMN(router, column) {
		if (column->live[x] != port && column->base[x] != port)
			continue;
		column->suspect = true;
		mark_changed(router, x, column);
		if (column->live[x] == port)
			column->live[x] = ROUTE_NO_PORT;
		if (column->base[x] == port)
			column->base[x] = ROUTE_NO_PORT;
	}
}

void route_forget_switch(struct router *router, uint32_t x)
{
	FOR_EACH_COLUMN(router, column) {
		column->base[x] = column->live[x] = ROUTE_NO_PORT;
		if (column->sw == x)
			column->sw = NOWHERE;
	}
}

static void observe_lid(struct router *router, const struct route_end *end, uint32_t offset)
{
	uint32_t lid = end->lid + offset, x = router->slot_of[end->sw];
	bool is_new = lid >= router->lid_end || !router->columns[lid].base;
	struct column *column = route_column(router, lid);

	if (column->seen == router->now)
		return;
	if (column->sw != x)
		memset(column->home, 0, sizeof(column->home));
	column->fresh = is_new || (column->sw && column->sw != x);
	column->suspect |= column->sw != x || column->port != end->port;
	router->news.fresh |= column->fresh;
	column->sw = x;
	column->port = end->port;
	column->offset = offset;
	column->is_host = end->is_host;
	column->seen = router->now;
}

void route_observe_ends(struct router *router, const struct route_graph *graph)
{
	router->hosts = 0;
	FOR_EACH_SLOT(router, x)
		router->slots[x].hosts = 0;
	for (uint32_t e = 0; e < graph->end_count; e++) {
		const struct route_end *end = &graph->ends[e];

		router->slots[router->slot_of[end->sw]].hosts += end->is_host;
		router->hosts += end->is_host;
		for (uint32_t offset = 0; end->lid && offset < 1U << end->lmc; offset++)
			if (end->lid + offset < ROUTE_LID_LIMIT)
				observe_lid(router, end, offset);
	}

	/* An absent end whose port now leads to a switch has no place to return to. */
	FOR_EACH_COLUMN(router, column)
		if (column->seen != router->now &&
		    router->cables[link_at(router, column->sw, column->port)].seen == router->now) {
			column->sw = NOWHERE;
			column->suspect = true;
		}
}

/* The columns of the switches that are present, in an order that owes nothing to their LIDs. */
struct column **route_sorted_columns(struct router *router, uint32_t *count)
{
	struct column **sorted;
	struct keyed *keys;

	BORROW(router, keys, router->lid_end);
	*count = 0;
	FOR_EACH_COLUMN(router, column) {
		uint64_t place = (uint64_t)router->rank[column->sw] << 8 | column->port;
		uint64_t key = (place << 8 | column->offset) << 1 | (column->seen != router->now);

		if (is_present(router, column->sw))
			keys[(*count)++] = (struct keyed){ key, column - router->columns };
	}
	route_sort(keys, *count);
	BORROW(router, sorted, *count);
	for (uint32_t i = 0; i < *count; i++)
		sorted[i] = &router->columns[keys[i].index];
	return sorted;
}
