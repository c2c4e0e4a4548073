/*
 * Keeps the managers' copies of the intent in step. Each manager fetches from each other what it
 * lacks; nothing is ever pushed. All of it travels as Gets of SMInfo, the one SMP that every
 * adapter passes to its manager, and that needs neither LIDs nor routes. docs/formats.md has the
 * layout.
 */
#pragma once

#include "sm/intent/codec.h"
#include "sm/smp/task.h"

struct election;
struct peer_manager;

/* What we know of a peer's copy. */
struct peer_copy {
	uint64_t author; /* its present run; 0 unless it is an ibsmd with our SM_Key */
	uint64_t digest; /* of its copy, as it last showed it */
	bool cannot_store;

	/* How far it has our own changes, as serials. */
	uint64_t held, stored;
	uint64_t offered, offered_at; /* a serial that was our latest, and when */
	uint64_t complete_at; /* the last time of which it is known to have everything */

	/* Our next poll asks it to poll us in return. */
	bool must_tell;
	uint64_t told_at, told_serial;
	bool awaits_save; /* a command of its own waits for our disk */

	/* How far we have its changes. */
	bool has_news;
	uint64_t merged_digest, merged_horizon;
	struct fetch {
		uint32_t number; /* 0 unless one is under way */
		uint64_t since;
		uint8_t *bytes; /* NULL until the size is known */
		size_t size, text_size, received;
	} fetch;
	uint64_t fetch_after; /* a pause after a refusal */
	uint32_t complaint; /* a digest of the last that was logged */
	unsigned int fetches_left; /* for which a takeover waits */
};

enum { MOST_OFFERS = 8 };

struct copies {
	struct offer {
		uint64_t asker, used_at;
		uint32_t number; /* of the asker's fetch */
		uint8_t *bytes; /* NULL if the place is free */
		size_t size, text_size;
	} offers[MOST_OFFERS]; /* what peers are fetching from us */
	uint32_t last_fetch;
	uint64_t awaited_serial; /* a command waits for the peers' disks to have this */
	struct authors on_disk;
	bool cannot_store;
};

/* In the part of an SMP that SMInfo leaves unused. */
enum { COPY_MARK_AT = 24, COPY_FLAGS_AT = 29, COPY_AUTHOR_AT = 32 };

/* In the attribute modifier, with the number of a piece. Piece 0 gives the size. */
#define COPY_PIECE (UINT32_C(1) << 30)

/* copies.c */

void copies_free(struct copies *copies);

/* Writes, and looks for, what shows that an SMP is an ibsmd's. */
void copy_put_mark(const struct election *election, uint8_t *data);
bool copy_has_mark(const uint8_t *data);

/* Each poll of SMInfo also asks how the peer's copy stands. */
void copies_fill_poll(struct election *election, struct peer_manager *peer, uint8_t *data);
void copies_answer_poll(struct election *election, const uint8_t *poll, uint8_t *answer);
void copies_take_answer(struct election *election, struct peer_manager *peer, const uint8_t *data);

/* A save has ended. Takes over `saved`, which are the authors that it held. */
void copies_note_save(struct election *election, struct authors *saved, bool succeeded);

/* A command waits for every disk to have our changes so far. Returns their serial. */
uint64_t copies_hurry(struct election *election);

/* Says when to call again. */
uint64_t copies_run(struct election *election);

/* It shares the intent, answers, and has yet to take or to store something that it should. */
bool copy_is_awaited(const struct election *election, const struct peer_manager *peer);

/* It has all that we had a moment ago, or keeps no copy and so has nothing to wait for. */
bool copy_is_current(const struct election *election, const struct peer_manager *peer);

/* fetch.c */

extern const struct task fetch_task;

void fetch_end(struct fetch *fetch);

/* Before the first write of a takeover: has the sweep fetch whatever the peers have shown. */
void fetch_from_all(struct election *election);

/* Answers a Get of a piece, and returns the status. */
uint16_t fetch_answer(struct election *election, const struct umad_smp *smp, uint8_t *answer);

/* merging.c */

void merge_peer_copy(struct election *election, const struct peer_manager *peer,
		     const struct copy *copy);
