/*
 * The intent: all that must outlive a manager, as records of text. Every manager holds a copy, and
 * copies are merged record by record. docs/formats.md lists the records.
 *
 * An author is one run of one manager. Each change carries its author and a serial number, and a
 * copy knows up to which serial it has each author's changes. That tells what another copy lacks,
 * and whether two changes were made without knowledge of each other.
 */
#pragma once

#include <sys/queue.h>

#include "sm/base/text.h"

enum {
	INTENT_SIZE_LIMIT = 64 << 20,
	MOST_AUTHORS = 64,
	MOST_REMOVALS = 1 << 16,
	KEY_SIZE = 96,
};

/* The first word of a record's key. */
enum record_kind {
	RECORD_LID,
	RECORD_DRAIN,
	RECORD_HANDOVER,
	RECORD_JOB,
	RECORD_TENANT,
	RECORD_MEMBER,
	RECORD_PARTITIONS,
	RECORD_MLID,
	RECORD_SERVICES,
	RECORD_GONE_NODE,
	RECORD_LOST_CABLE,
	RECORD_SETTINGS,
	RECORD_TABLES,
	RECORD_EVENT,
	RECORD_UNKNOWN, /* a later version's; it is kept and passed on */
	RECORD_KINDS,
};

struct stamp {
	uint64_t serial, author;
};

struct record {
	TAILQ_ENTRY(record) link;
	struct stamp stamp;
	const char *value; /* lies behind the key; of a removal, a note of why */
	uint8_t kind; /* enum record_kind */
	bool removed; /* it stays, so that an older copy cannot bring the record back */
	char key[];
};

struct author {
	uint64_t id, port_guid;
	uint64_t first, last; /* serials: the first that it used, and the last that we have */
};

struct authors {
	struct author *list;
	size_t count;
};

/* It must not be moved once it is made, as its lists point into it. */
struct intent {
	void *by_key; /* for tsearch */
	TAILQ_HEAD(, record) records[RECORD_KINDS]; /* in the order in which they came */
	size_t size, removals; /* the size is at least that of the text form */
	struct authors authors;
	uint64_t horizon; /* removals and authors up to this serial may have been dropped */
	uint64_t latest; /* the highest serial of all */

	uint64_t self; /* the author that our own changes get */
	uint64_t clock; /* microseconds since 1970; serials keep up with it */
	bool serial_is_open; /* nobody has been shown `latest`, so further changes may share it */
};

struct key {
	char text[KEY_SIZE];
};

/* Visits the records of a kind that are not removed. The body must not change that kind. */
#define FOR_EACH_RECORD(each, intent, kind) \
	for (const struct record *each = record_from(TAILQ_FIRST(&(intent)->records[kind])); each; \
	     (each) = record_from(TAILQ_NEXT(each, link)))

struct intent *intent_create(void);
void intent_destroy(struct intent *intent);

/* Makes a new author of the manager on that port. Call it before any change. */
void intent_begin_author(struct intent *intent, uint64_t port_guid, uint64_t clock);

/* The kind's word, and then these. */
PRINTF_LIKE(2) struct key key_of(enum record_kind kind, const char *format, ...);
enum record_kind kind_of_key(const char *key);

/* The first finds removals too. Both return NULL if there is none. */
const struct record *intent_find(const struct intent *intent, const char *key);
const char *intent_value(const struct intent *intent, const char *key);

/* Each returns whether that was a change. Values and notes are made with sm/intent/words.h. */
bool intent_set(struct intent *intent, const char *key, const char *value);
bool intent_remove(struct intent *intent, const char *key, const char *note);

/*
 * For a command, even one that changes nothing here: stamps the record or its absence anew, so that
 * it outranks what the other side of a split was told earlier.
 */
void intent_affirm(struct intent *intent, const char *key);

/* Removes the records of that kind for which `has_ended` is true, or all if that is NULL. */
void intent_remove_if(struct intent *intent, enum record_kind kind,
		      bool (*has_ended)(void *context, const struct record *record), void *context,
		      const char *note);

/* What hosts and cables can add without end may fill only half of the room. */
bool intent_has_room(const struct intent *intent);

/* Our own latest serial, which later changes will not share. */
uint64_t intent_own_serial(struct intent *intent);

/* Two copies that have the same changes have the same digest. */
uint64_t authors_digest(const struct authors *authors);

struct author *author_find(const struct authors *authors, uint64_t id);

/* The last serial that they have of that author, or 0. */
uint64_t authors_last(const struct authors *authors, uint64_t id);

/* For the codec and the merge. */

/* Takes the place of any record with that key. */
const struct record *intent_put(struct intent *intent, const char *key, const char *value,
				bool removed, struct stamp stamp);
void intent_drop(struct intent *intent, const struct record *record);

/* Drops the oldest removals and authors, if there are too many. */
void intent_prune(struct intent *intent);

static inline const struct record *record_from(const struct record *record)
{
	while (record && record->removed)
		record = TAILQ_NEXT(record, link);
	return record;
}

static inline bool intent_has_any(const struct intent *intent, enum record_kind kind)
{
	return record_from(TAILQ_FIRST(&intent->records[kind]));
}

static inline bool stamp_is_later(struct stamp a, struct stamp b)
{
	return a.serial != b.serial ? a.serial > b.serial : a.author > b.author;
}
