/* What the steps of an update have in common: scratch memory, sorting and distances. */
#include "routing/state.h"

#include <stddef.h>

#include "sm/base/index.h"

struct scratch {
	struct scratch *next;
	max_align_t memory[];
};

void *route_scratch(struct router *router, size_t count, size_t size)
{
	struct scratch *scratch = allocate(1, sizeof(*scratch) + count * size);

	scratch->next = router->scratch;
	router->scratch = scratch;
	return scratch->memory;
}

void route_free_scratch(struct router *router)
{
	while (router->scratch) {
		struct scratch *scratch = router->scratch;

		router->scratch = scratch->next;
		free(scratch);
	}
}

static int by_key(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;

	return a->key != b->key ? compare_u64(a->key, b->key) : compare_u64(a->index, b->index);
}

void route_sort(struct keyed *items, uint32_t count)
{
	qsort(items, count, sizeof(*items), by_key);
}

void route_clear_distances(const struct router *router, uint32_t *hops)
{
	static_assert(ROUTE_UNREACHED == UINT32_MAX,
		      "the bytes set here must spell ROUTE_UNREACHED");
	memset(hops, 0xff, router->index_count * sizeof(*hops));
}

void route_distances(const struct router *router, uint32_t *queue, uint32_t count, uint32_t *hops)
{
	hops[NO_SWITCH] = 0; /* NO_SWITCH counts as reached, so that it is never queued. */
	for (uint32_t i = 0; i < count; i++)
		hops[queue[i]] = 0;
	for (uint32_t head = 0; head < count; head++)
		FOR_EACH_LINK(router, queue[head], link)
			if (hops[router->far[link]] == ROUTE_UNREACHED) {
				hops[router->far[link]] = hops[queue[head]] + 1;
				queue[count++] = router->far[link];
			}
}
