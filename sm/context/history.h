/* The latest events. Those of masters go into the intent too, and so outlast them. */
#pragma once

#include "sm/context/events.h"
#include "sm/intent/intent.h"

enum { EVENT_HISTORY = 2048, STORED_PER_STRAND = 128 };

struct history {
	struct event *events; /* in the order of their serials */
	size_t count;
	uint64_t last_serial;
	uint64_t stored_serial; /* our own events up to this one are in the intent */
	uint64_t stored_counts[EVENT_STRANDS]; /* how many any manager has ever put there */
};

/* Starts from the events that the intent holds. */
void history_init(struct history *history, const struct intent *intent);
void history_free(struct history *history);

/* Gives it its serial. When the history is full, the longest strand loses its oldest event. */
const struct event *history_add(struct history *history, const struct event *event);

/* The first with a higher serial, or NULL. It lasts until the next event. */
const struct event *history_after(const struct history *history, uint64_t serial);

/* Puts our own new events into the intent, and takes one from there. */
void history_store(struct history *history, struct intent *intent);
void history_recall(struct history *history, const struct record *record);
