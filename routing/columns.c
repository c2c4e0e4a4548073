/* The tables, stored by LID: the planned entries, and a copy only where a repair bends them. */
#include "routing/state.h"

static uint8_t *widen(uint8_t *entries, uint32_t old_size, uint32_t size)
{
	GROW(entries, old_size, size);
	memset(entries + old_size, ROUTE_NO_PORT, size - old_size);
	return entries;
}

static uint8_t *blank_entries(const struct router *router)
{
	return widen(NULL, 0, router->slot_capacity);
}

void route_widen_columns(struct router *router, uint32_t capacity)
{
	uint32_t old = router->slot_capacity;

	FOR_EACH_COLUMN(router, column) {
		bool bent = is_bent(column);

		column->planned = widen(column->planned, old, capacity);
		column->live = bent ? widen(column->live, old, capacity) : column->planned;
	}
}

/* Blank if the LID is new. Other columns may move in memory. */
struct column *route_column(struct router *router, uint32_t lid)
{
	if (lid >= router->lid_end) {
		uint32_t end = roundup(lid + lid / 8 + 1, ROUTE_BLOCK);

		GROW(router->columns, router->lid_end, end);
		router->lid_end = end;
	}
	struct column *column = &router->columns[lid];

	if (!column->planned)
		column->planned = column->live = blank_entries(router);
	return column;
}

void route_make_live_the_plan(struct column *column)
{
	if (is_bent(column))
		free(column->planned);
	column->planned = column->live;
}

void route_free_columns(struct router *router)
{
	FOR_EACH_COLUMN(router, column) {
		route_make_live_the_plan(column);
		free(column->planned);
	}
	free(router->columns);
}

static void mark_changed(struct router *router, uint32_t x, const struct column *column)
{
	size_t block = (size_t)(column - router->columns) / ROUTE_BLOCK;

	router->slots[x].changed_blocks[block / 64] |= UINT64_C(1) << block % 64;
}

/* Few entries differ as a rule, so they are compared in chunks. Returns whether any does. */
static bool mark_differences(struct router *router, const struct column *column,
			     const uint8_t *entries)
{
	enum { CHUNK = 32 };
	uint32_t count = router->slot_count;

	if (!memcmp(entries, column->live, count))
		return false;
	for (uint32_t first = 0; first < count; first += CHUNK) {
		if (first + CHUNK <= count && !memcmp(entries + first, column->live + first, CHUNK))
			continue;
		for (uint32_t x = first; x < first + CHUNK && x < count; x++)
			if (entries[x] != column->live[x])
				mark_changed(router, x, column);
	}
	return true;
}

/* Puts entries in force; for a fresh column they are also the plan. Returns whether any changed. */
bool route_set_live(struct router *router, struct column *column, const uint8_t *entries)
{
	uint32_t count = router->slot_count;
	bool changed = router->planning || mark_differences(router, column, entries);

	if (!changed && !is_bent(column))
		return false;
	if (column->fresh)
		memcpy(column->planned, entries, count);
	if (!memcmp(entries, column->planned, count)) {
		if (is_bent(column))
			free(column->live);
		column->live = column->planned;
	} else {
		if (!is_bent(column))
			column->live = blank_entries(router);
		memcpy(column->live, entries, count);
	}
	return changed;
}

/* `entries` is indexed like the graph's switches. */
void route_read_live(const struct router *router, const struct column *column,
		     const struct route_graph *graph, uint8_t *entries)
{
	for (uint32_t i = 0; i < graph->switch_count; i++)
		entries[i] = column->live[router->slot_of[i]];
}

void route_forget_port(struct router *router, uint32_t x, uint8_t port)
{
	FOR_EACH_COLUMN(router, column) {
		if (column->live[x] != port && column->planned[x] != port)
			continue;
		column->suspect = true;
		mark_changed(router, x, column);
		if (column->live[x] == port)
			column->live[x] = ROUTE_NO_PORT;
		if (column->planned[x] == port)
			column->planned[x] = ROUTE_NO_PORT;
	}
}

void route_forget_switch(struct router *router, uint32_t x)
{
	FOR_EACH_COLUMN(router, column) {
		column->planned[x] = column->live[x] = ROUTE_NO_PORT;
		if (column->sw == x)
			column->sw = NOWHERE;
	}
}

static void observe_lid(struct router *router, const struct route_end *end, uint32_t offset)
{
	uint32_t lid = end->lid + offset, x = router->slot_of[end->sw];
	bool is_new = lid >= router->lid_end || !router->columns[lid].planned;
	struct column *column = route_column(router, lid);

	if (column->seen_at == router->now) /* two ends claim the LID */
		return;
	if (column->sw != x)
		memset(column->home, 0, sizeof(column->home));
	column->fresh = is_new || (column->sw && column->sw != x);
	column->suspect |= column->sw != x || column->port != end->port;
	column->sw = x;
	column->port = end->port;
	column->offset = offset;
	column->is_host = end->is_host;
	column->seen_at = router->now;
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

	/* An absent end whose port now leads to a switch has nowhere to return to. */
	FOR_EACH_COLUMN(router, column)
		if (column->seen_at != router->now &&
		    cable_at(router, column->sw, column->port)->seen_at == router->now) {
			column->sw = NOWHERE;
			column->suspect = true;
		}
}

/*
 * The columns of the switches that are present, in an order that owes nothing to their LIDs: by
 * rank, port and offset, and an end that is present before one that had its port.
 */
struct column **route_sorted_columns(struct router *router, uint32_t *count)
{
	struct column **sorted;
	struct keyed *keys;

	SCRATCH(router, keys, router->lid_end);
	*count = 0;
	FOR_EACH_COLUMN(router, column) {
		uint64_t port = (uint64_t)router->rank[column->sw] << 8 | column->port;
		uint64_t key = (port << 8 | column->offset) << 1 | (column->seen_at != router->now);

		if (is_present(router, column->sw))
			keys[(*count)++] = (struct keyed){ key, column - router->columns };
	}
	route_sort(keys, *count);
	SCRATCH(router, sorted, *count);
	for (uint32_t i = 0; i < *count; i++)
		sorted[i] = &router->columns[keys[i].index];
	return sorted;
}
