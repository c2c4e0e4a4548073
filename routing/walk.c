/* Follows forwarding tables hop by hop, and finds credit loops among the turns that they make. */
#include "routing/walk.h"

#include <string.h>

#include "sm/base/memory.h"

enum { UNSEEN = -2 };

void walk_init(struct walk *walk, const struct route_graph *graph)
{
	size_t count = graph->switch_count;

	*walk = (struct walk){ .graph = graph };
	ALLOCATE(walk->next, count);
	ALLOCATE(walk->far, count);
	ALLOCATE(walk->hops, count);
	ALLOCATE(walk->arrivers, count);
	ALLOCATE(walk->nth_link, count * PORTS);
	memset(walk->nth_link, ROUTE_NO_PORT, count * PORTS);
	for (size_t x = 0; x < count; x++) {
		const struct route_switch *sw = &graph->switches[x];

		for (uint32_t nth = 0; nth < sw->link_count; nth++)
			walk->nth_link[x * PORTS + graph->links[sw->first_link + nth].port] = nth;
	}
}

void walk_free(struct walk *walk)
{
	free(walk->nth_link);
	free(walk->next);
	free(walk->far);
	free(walk->hops);
	free(walk->arrivers);
}

void walk_follow(struct walk *walk, const uint8_t *entries, uint32_t target)
{
	const struct route_link *links = walk->graph->links;
	uint32_t count = walk->graph->switch_count, arrived = 0;
	uint32_t *next = walk->next, *far = walk->far, *arrivers = walk->arrivers;
	int32_t *hops = walk->hops;

	for (uint32_t x = 0; x < count; x++) {
		next[x] = walk_link(walk, x, entries[x]);
		far[x] = next[x] == NO_LINK ? x : links[next[x]].far;
		hops[x] = next[x] == NO_LINK ? LOST : UNSEEN;
	}
	hops[target] = 0;
	arrivers[arrived++] = target;
	for (uint32_t start = 0; start < count; start++) {
		uint32_t x = start, length = 0;

		/* A path counts as lost until it meets one that arrives: that also ends a loop. */
		for (; hops[x] == UNSEEN; x = far[x], length++)
			hops[x] = LOST;
		if (hops[x] == LOST)
			continue;
		int32_t rest = hops[x];

		x = start;
		for (uint32_t left = length; left; left--, x = far[x]) {
			hops[x] = rest + (int32_t)left;
			arrivers[arrived + left - 1] = x;
		}
		arrived += length;
	}
	walk->arriver_count = arrived;
}

void walk_add_turns(const struct walk *walk, const uint8_t *entries, struct port_set *turns)
{
	for (uint32_t x = 0; x < walk->graph->switch_count; x++) {
		uint32_t link = walk_link(walk, x, entries[x]);

		if (link != NO_LINK)
			port_set_add(&turns[link], entries[walk->graph->links[link].far]);
	}
}

enum link_state { UNTRIED, ON_PATH, CLEARED };

struct search_step {
	uint32_t link;
	uint32_t tried; /* how many links of its far switch */
};

/* A depth-first search over links, in which each link on the path waits for the next. */
struct cycle_search {
	enum link_state *state;
	struct search_step *path;
	uint32_t depth;
};

/* Records the credit loop that the search has closed by coming back to `link`. */
static void name_cycle(const struct route_graph *graph, const struct cycle_search *search,
		       uint32_t link, struct route_cycle *cycle)
{
	uint32_t first = 0, sw = graph->links[search->path[search->depth - 1].link].far;

	while (search->path[first].link != link)
		first++;
	cycle->length = search->depth - first;
	for (uint32_t i = 0; i < cycle->length && i < ROUTE_CYCLE_MAX; i++) {
		const struct route_link *hop = &graph->links[search->path[first + i].link];

		cycle->hops[i] = (struct route_hop){ sw, hop->port };
		sw = hop->far;
	}
}

static void search_from(const struct route_graph *graph, const struct port_set *turns,
			struct cycle_search *search, uint32_t start, struct route_cycle *cycle)
{
	search->path[search->depth++] = (struct search_step){ start, 0 };
	while (search->depth && !cycle->length) {
		struct search_step *step = &search->path[search->depth - 1];
		const struct route_switch *far = &graph->switches[graph->links[step->link].far];

		if (step->tried == far->link_count) {
			search->state[step->link] = CLEARED;
			search->depth--;
			continue;
		}
		uint32_t next = far->first_link + step->tried++;

		search->state[step->link] = ON_PATH;
		if (!port_set_has(&turns[step->link], graph->links[next].port))
			continue;
		if (search->state[next] == ON_PATH)
			name_cycle(graph, search, next, cycle);
		else if (search->state[next] == UNTRIED)
			search->path[search->depth++] = (struct search_step){ next, 0 };
	}
}

bool walk_find_loop(const struct route_graph *graph, const struct port_set *turns,
		    struct route_cycle *cycle)
{
	struct cycle_search search = { 0 };

	ALLOCATE(search.state, graph->link_count);
	ALLOCATE(search.path, graph->link_count);
	cycle->length = 0;
	for (uint32_t link = 0; link < graph->link_count && !cycle->length; link++)
		if (search.state[link] == UNTRIED)
			search_from(graph, turns, &search, link, cycle);
	free(search.state);
	free(search.path);
	return cycle->length;
}
