/* Merges copies. Whatever the order in which managers do that, they end with the same records. */
#include "sm/intent/merge.h"

#include <string.h>
#include <sys/param.h>

#include "sm/base/memory.h"

static bool has_seen(const struct intent *intent, struct stamp stamp)
{
	return stamp.serial <= authors_last(&intent->authors, stamp.author);
}

static bool say_the_same(const struct record *a, const struct record *b)
{
	return a->removed == b->removed && (a->removed || !strcmp(a->value, b->value));
}

uint64_t merge_needs_since(const struct intent *ours, const struct intent *theirs,
			   uint64_t known_horizon)
{
	uint64_t since = SERIAL_LIMIT;

	/* What they have dropped shows only by its absence from a whole copy. */
	if (theirs->horizon != ours->horizon && theirs->horizon != known_horizon)
		return 0;
	for (size_t i = 0; i < theirs->authors.count; i++) {
		const struct author *author = &theirs->authors.list[i];
		uint64_t last = authors_last(&ours->authors, author->id);

		if (last < author->last)
			since = MIN(since, MAX(last, author->first - 1));
	}
	return since;
}

bool merge_fits(const struct intent *ours, const struct intent *theirs)
{
	size_t size = ours->size + theirs->size;
	const struct record *record;

	for (enum record_kind kind = 0; size > INTENT_SIZE_LIMIT && kind < RECORD_KINDS; kind++) {
		TAILQ_FOREACH(record, &theirs->records[kind], link) {
			const struct record *own = intent_find(ours, record->key);

			if (own)
				size -= strlen(own->key) +
					MIN(strlen(own->value), strlen(record->value));
		}
	}
	return size <= INTENT_SIZE_LIMIT;
}

static void merge_record(struct intent *ours, const struct intent *theirs,
			 const struct record *record, const struct merge_listener *listener)
{
	const struct record *own = intent_find(ours, record->key);
	bool wins = !own || stamp_is_later(record->stamp, own->stamp);
	bool is_news = own ? !say_the_same(own, record) : !record->removed;

	/* If we have seen it and hold nothing, it was removed, and the removal has been dropped. */
	if (has_seen(ours, record->stamp))
		return;
	if (own && is_news && !has_seen(theirs, own->stamp))
		listener->lost(listener->context, wins ? own : record, wins ? record : own);
	if (!wins)
		return;
	own = intent_put(ours, record->key, record->value, record->removed, record->stamp);
	if (is_news)
		listener->changed(listener->context, own);
}

/* A record that they have seen and no longer hold was removed long ago. */
static void drop_what_they_dropped(struct intent *ours, const struct intent *theirs,
				   const struct merge_listener *listener)
{
	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
		const struct record *next;

		for (const struct record *own = record_from(TAILQ_FIRST(&ours->records[kind])); own;
		     own = next) {
			next = record_from(TAILQ_NEXT(own, link));
			if (!has_seen(theirs, own->stamp) || intent_find(theirs, own->key))
				continue;
			own = intent_put(ours, own->key, "", true, own->stamp);
			listener->changed(listener->context, own);
			intent_drop(ours, own);
		}
	}
}

static void merge_authors(struct authors *ours, const struct authors *theirs)
{
	for (size_t i = 0; i < theirs->count; i++) {
		struct author *own = author_find(ours, theirs->list[i].id);

		if (own)
			own->last = MAX(own->last, theirs->list[i].last);
		else
			*APPEND(ours->list, ours->count) = theirs->list[i];
	}
}

void merge(struct intent *ours, const struct copy *copy, const struct merge_listener *listener)
{
	const struct intent *theirs = copy->intent;
	const struct record *record;

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
		TAILQ_FOREACH(record, &theirs->records[kind], link)
			merge_record(ours, theirs, record, listener);
	if (!copy->since && theirs->horizon)
		drop_what_they_dropped(ours, theirs, listener);
	merge_authors(&ours->authors, &theirs->authors);
	ours->horizon = MAX(ours->horizon, theirs->horizon);
	ours->latest = MAX(ours->latest, theirs->latest);
	ours->serial_is_open = false;
	intent_prune(ours);
}
