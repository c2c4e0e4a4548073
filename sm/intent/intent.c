/* Keeps the intent's records, and stamps our own changes. */
#include "sm/intent/intent.h"

#include <assert.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "sm/base/index.h"
#include "sm/base/memory.h"

/* In the text form a record may have a line with its stamp before it. */
enum { RECORD_OVERHEAD = 48 };

static const char *const kind_words[] = {
	[RECORD_LID] = "lid",           [RECORD_DRAIN] = "drain",
	[RECORD_HANDOVER] = "handover", [RECORD_PARTITIONS] = "partitions",
	[RECORD_MLID] = "mlid",         [RECORD_SERVICES] = "services",
	[RECORD_GONE_NODE] = "gone",    [RECORD_LOST_CABLE] = "lost",
	[RECORD_SETTINGS] = "settings", [RECORD_EVENT] = "event",
	[RECORD_JOB] = "job",           [RECORD_TABLES] = "tables",
	[RECORD_TENANT] = "tenant",     [RECORD_MEMBER] = "member",
};

static_assert(COUNT(kind_words) == RECORD_UNKNOWN, "every kind has a word");

struct intent *intent_create(void)
{
	struct intent *intent = allocate(1, sizeof(*intent));

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
		TAILQ_INIT(&intent->records[kind]);
	return intent;
}

static void free_record(void *key)
{
	free(OWNER_OF(key, struct record, key));
}

void intent_destroy(struct intent *intent)
{
	if (!intent)
		return;
	tdestroy(intent->by_key, free_record);
	free(intent->authors.list);
	free(intent);
}

struct key key_of(enum record_kind kind, const char *format, ...)
{
	struct key key;
	int used = sprintf(key.text, "%s ", kind_words[kind]);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(key.text + used, sizeof(key.text) - used, format, arguments);
	va_end(arguments);
	return key;
}

enum record_kind kind_of_key(const char *key)
{
	size_t length = strcspn(key, " ");
	enum record_kind kind = 0;

	while (kind < RECORD_UNKNOWN &&
	       (strncmp(key, kind_words[kind], length) != 0 || kind_words[kind][length]))
		kind++;
	return kind;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

const struct record *intent_find(const struct intent *intent, const char *key)
{
	char **found = tfind(key, &intent->by_key, by_text);

	return found ? OWNER_OF(*found, struct record, key) : NULL;
}

const char *intent_value(const struct intent *intent, const char *key)
{
	const struct record *record = intent_find(intent, key);

	return record && !record->removed ? record->value : NULL;
}

static size_t size_of(const struct record *record)
{
	return strlen(record->key) + strlen(record->value) + RECORD_OVERHEAD;
}

static void unlist(struct intent *intent, struct record *record)
{
	TAILQ_REMOVE(&intent->records[record->kind], record, link);
	intent->size -= size_of(record);
	intent->removals -= record->removed;
	free(record);
}

void intent_drop(struct intent *intent, const struct record *record)
{
	tdelete(record->key, &intent->by_key, by_text);
	unlist(intent, (struct record *)record);
}

const struct record *intent_put(struct intent *intent, const char *key, const char *value,
				bool removed, struct stamp stamp)
{
	size_t key_size = strlen(key) + 1, value_size = strlen(value) + 1;
	struct record *record = allocate(1, sizeof(*record) + key_size + value_size);

	record->stamp = stamp;
	record->kind = kind_of_key(key);
	record->removed = removed;
	memcpy(record->key, key, key_size);
	record->value = memcpy(record->key + key_size, value, value_size);
	TAILQ_INSERT_TAIL(&intent->records[record->kind], record, link);
	intent->size += size_of(record);
	intent->removals += removed;
	char **place = or_die(tsearch(record->key, &intent->by_key, by_text));

	if (*place != record->key)
		unlist(intent, OWNER_OF(*place, struct record, key));
	*place = record->key;
	return record;
}

struct author *author_find(const struct authors *authors, uint64_t id)
{
	for (size_t i = 0; i < authors->count; i++)
		if (authors->list[i].id == id)
			return &authors->list[i];
	return NULL;
}

uint64_t authors_last(const struct authors *authors, uint64_t id)
{
	const struct author *author = author_find(authors, id);

	return author ? author->last : 0;
}

uint64_t authors_digest(const struct authors *authors)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < authors->count; i++)
		digest += mix(authors->list[i].id, authors->list[i].last);
	return digest;
}

/* A change outranks all that its author knew of, whatever the clocks say. */
static void open_serial(struct intent *intent)
{
	intent->latest = MAX(intent->latest + 1, intent->clock);
	intent->serial_is_open = true;
}

/*
 * Each run is an author of its own, since the last may have shown a peer changes that never reached
 * the disk. To go on under its name would be to claim that we have them.
 */
void intent_begin_author(struct intent *intent, uint64_t port_guid, uint64_t clock)
{
	intent->clock = clock;
	open_serial(intent);
	intent->self = mix(port_guid, intent->latest);
	*APPEND(intent->authors.list, intent->authors.count) =
		(struct author){ intent->self, port_guid, intent->latest, intent->latest };
	intent_prune(intent);
}

uint64_t intent_own_serial(struct intent *intent)
{
	intent->serial_is_open = false;
	return authors_last(&intent->authors, intent->self);
}

static void change(struct intent *intent, const char *key, const char *value, bool removed)
{
	struct author *self = author_find(&intent->authors, intent->self);

	assert(self);
	if (!intent->serial_is_open)
		open_serial(intent);
	self->last = intent->latest;
	intent_put(intent, key, value, removed, (struct stamp){ self->last, self->id });
}

bool intent_set(struct intent *intent, const char *key, const char *value)
{
	const char *old = intent_value(intent, key);

	if (old && !strcmp(old, value))
		return false;
	change(intent, key, value, false);
	return true;
}

bool intent_remove(struct intent *intent, const char *key, const char *note)
{
	if (!intent_value(intent, key))
		return false;
	change(intent, key, note, true);
	intent_prune(intent);
	return true;
}

void intent_affirm(struct intent *intent, const char *key)
{
	const struct record *record = intent_find(intent, key);

	change(intent, key, record ? record->value : "", !record || record->removed);
	intent_prune(intent);
}

void intent_remove_if(struct intent *intent, enum record_kind kind,
		      bool (*has_ended)(void *context, const struct record *record), void *context,
		      const char *note)
{
	const struct record *next;

	/* A removal goes to the end of the list, where it is passed over. */
	for (const struct record *record = record_from(TAILQ_FIRST(&intent->records[kind])); record;
	     record = next) {
		next = record_from(TAILQ_NEXT(record, link));
		if (!has_ended || has_ended(context, record))
			change(intent, record->key, note, true);
	}
	intent_prune(intent);
}

bool intent_has_room(const struct intent *intent)
{
	return intent->size < INTENT_SIZE_LIMIT / 2;
}

static int by_serial(const void *a, const void *b)
{
	return compare_u64((*(const struct record *const *)a)->stamp.serial,
			   (*(const struct record *const *)b)->stamp.serial);
}

static void drop_old_removals(struct intent *intent)
{
	const struct record **removals = NULL, *record;
	size_t count = 0;

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
		TAILQ_FOREACH(record, &intent->records[kind], link)
			if (record->removed)
				*APPEND(removals, count) = record;
	sort(removals, count, sizeof(*removals), by_serial);
	for (size_t i = 0; i + MOST_REMOVALS / 2 < count; i++) {
		intent->horizon = MAX(intent->horizon, removals[i]->stamp.serial);
		intent_drop(intent, removals[i]);
	}
	free(removals);
}

/* A later run on the same port shows that this one has ended. */
static bool has_successor(const struct authors *authors, const struct author *author)
{
	for (size_t i = 0; i < authors->count; i++)
		if (authors->list[i].port_guid == author->port_guid &&
		    authors->list[i].first > author->first)
			return true;
	return false;
}

static void drop_old_author(struct intent *intent)
{
	struct authors *authors = &intent->authors;
	struct author *oldest = NULL;
	bool oldest_has_ended = false;

	for (struct author *each = authors->list; each < authors->list + authors->count; each++) {
		bool has_ended = has_successor(authors, each);

		if (each->id == intent->self)
			continue;
		if (!oldest || has_ended > oldest_has_ended ||
		    (has_ended == oldest_has_ended && each->last < oldest->last)) {
			oldest = each;
			oldest_has_ended = has_ended;
		}
	}
	assert(oldest);
	intent->horizon = MAX(intent->horizon, oldest->last);
	*oldest = authors->list[--authors->count];
}

/* Half go at once, since each new horizon costs the peers a whole copy. */
void intent_prune(struct intent *intent)
{
	if (intent->removals > MOST_REMOVALS)
		drop_old_removals(intent);
	if (intent->authors.count > MOST_AUTHORS)
		while (intent->authors.count > MOST_AUTHORS / 2)
			drop_old_author(intent);
}
