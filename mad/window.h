/*
 * The requests that are on the wire. Switches drop the SMPs that they cannot buffer, so the window
 * starts small, grows while nothing is lost and halves on a loss, overall and for each node.
 */
#pragma once

#include "mad/wire.h"

enum {
	WINDOW_FIRST = 4,
	WINDOW_MOST = 32,
	WINDOW_SLOTS = 128, /* counting requests that have been out too long to be in any queue */
};

/* One node's share of the window. All zero to begin with. */
struct pace {
	uint8_t in_flight;
	uint8_t caution; /* answers still wanted before it gets two requests at once again */
};

struct slot {
	uint32_t tid; /* of the latest try; 0 if free */
	uint32_t first_tid; /* of the earliest try whose answer still counts, or 0 */
	uint64_t sent_at, deadline;
	uint64_t counts_until; /* 0 once it takes no room */
	struct pace *pace;
	uint8_t crowd; /* how many were on the wire with it */
	bool paused; /* waiting to be sent again, not for an answer */
};

struct window {
	struct slot slots[WINDOW_SLOTS];
	uint8_t free_slots[WINDOW_SLOTS];
	unsigned int used, counted, limit;
	unsigned int ramp; /* after a pause the window opens with the answers, not in one burst */
	unsigned int safe_limit; /* well below any that lost something: a loss costs a timeout */
	unsigned int answers; /* since the limit last changed */
	uint32_t serial;
	uint64_t shrunk_at;
	uint64_t next_deadline; /* may be early, never late */
	bool retry_waits; /* for room */
};

void window_init(struct window *window);
bool window_has_room(const struct window *window);
bool pace_has_room(const struct pace *pace);

/*
 * Takes a slot and returns its number. `pace` is NULL for a request that may well go unanswered:
 * its loss says nothing about the fabric's queues.
 */
int window_take(struct window *window, struct pace *pace);
void window_release(struct window *window, int slot);

/* Notes that the slot's request is being sent, or sent again, and returns a fresh TID for it. */
uint32_t window_send(struct window *window, int slot, uint64_t now, uint64_t timeout);

/* Makes the slot expire at that time, to be sent again. */
void window_pause(struct window *window, int slot, uint64_t until);

/* Answers to the tries so far no longer count. */
void window_disown_tries(struct window *window, int slot);

/* The slot that waits for this TID, or -1. A slow node's answer to an earlier try counts too. */
int window_find(const struct window *window, uint32_t tid);

void window_note_answer(struct window *window, int slot);
void window_note_loss(struct window *window, int slot, uint64_t now);

/* A slot whose deadline has passed, or -1. Send, pause or release it before asking again. */
int window_expired(struct window *window, uint64_t now);
