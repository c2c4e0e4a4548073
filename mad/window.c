/* The requests that are on the wire, and how many more may follow. */
#include "mad/window.h"

enum {
	WINDOW_LEAST = 2,
	CLEAN_WINDOWS_PER_STEP = 4,
	CLEAN_WINDOWS_PER_RISKY_STEP = 256,
	ANSWERS_TO_REGAIN_TRUST = 64,
};

/* A request this old is lost or being served. It is in no queue, so it must not block others. */
#define QUEUE_TIME (20 * MILLISECONDS)

void window_init(struct window *window)
{
	*window = (struct window){ .limit = WINDOW_FIRST,
				   .ramp = WINDOW_FIRST,
				   .safe_limit = WINDOW_MOST,
				   .next_deadline = NEVER };
	for (int i = 0; i < WINDOW_SLOTS; i++)
		window->free_slots[i] = i;
}

static bool is_full(const struct window *window)
{
	return window->counted >= window->limit || window->counted >= window->ramp;
}

bool window_has_room(const struct window *window)
{
	return !is_full(window) && window->used < WINDOW_SLOTS;
}

bool pace_has_room(const struct pace *pace)
{
	return pace->in_flight < (pace->caution ? 1 : 2);
}

int window_take(struct window *window, struct pace *pace)
{
	int slot = window->free_slots[window->used++];

	window->slots[slot] = (struct slot){ .pace = pace };
	if (pace)
		pace->in_flight++;
	return slot;
}

static void stop_counting(struct window *window, struct slot *slot)
{
	window->counted -= slot->counts_until != 0;
	slot->counts_until = 0;
}

void window_release(struct window *window, int slot)
{
	struct slot *held = &window->slots[slot];

	stop_counting(window, held);
	if (held->pace)
		held->pace->in_flight--;
	*held = (struct slot){ 0 };
	window->free_slots[--window->used] = slot;
	if (!window->used) {
		window->next_deadline = NEVER;
		window->ramp = WINDOW_FIRST;
	}
}

static void wake_by(struct window *window, const struct slot *slot)
{
	uint64_t time = slot->counts_until ? slot->counts_until : slot->deadline;

	if (time < window->next_deadline)
		window->next_deadline = time;
}

uint32_t window_send(struct window *window, int slot, uint64_t now, uint64_t timeout)
{
	struct slot *held = &window->slots[slot];

	window->serial = window->serial % (UINT32_MAX / WINDOW_SLOTS) + 1;
	window->counted += !held->counts_until;
	held->tid = window->serial * WINDOW_SLOTS + slot;
	if (!held->first_tid)
		held->first_tid = held->tid;
	held->sent_at = now;
	held->crowd = window->counted;
	held->counts_until = now + QUEUE_TIME;
	held->deadline = now + timeout;
	held->paused = false;
	wake_by(window, held);
	return held->tid;
}

void window_pause(struct window *window, int slot, uint64_t until)
{
	struct slot *held = &window->slots[slot];

	stop_counting(window, held);
	held->paused = true;
	held->deadline = until;
	wake_by(window, held);
}

void window_disown_tries(struct window *window, int slot)
{
	window->slots[slot].first_tid = 0;
}

int window_find(const struct window *window, uint32_t tid)
{
	const struct slot *held = &window->slots[tid % WINDOW_SLOTS];

	if (!held->first_tid || tid - held->first_tid > held->tid - held->first_tid)
		return -1;
	return (int)(tid % WINDOW_SLOTS);
}

void window_note_answer(struct window *window, int slot)
{
	struct pace *pace = window->slots[slot].pace;

	if (pace && pace->caution)
		pace->caution--;
	window->ramp += window->ramp < WINDOW_MOST;
	/* Only a window that is being filled has shown that it is not too large. */
	if (2 * window->counted <= window->limit || window->limit >= WINDOW_MOST)
		return;
	bool risky = window->limit >= window->safe_limit;
	unsigned int windows = risky ? CLEAN_WINDOWS_PER_RISKY_STEP : CLEAN_WINDOWS_PER_STEP;
	if (++window->answers >= windows * window->limit) {
		window->limit++;
		window->answers = 0;
	}
}

void window_note_loss(struct window *window, int slot, uint64_t now)
{
	const struct slot *held = &window->slots[slot];

	if (!held->pace)
		return;
	held->pace->caution = ANSWERS_TO_REGAIN_TRUST;
	if (held->crowd > WINDOW_FIRST && held->crowd * 3U / 4 < window->safe_limit)
		window->safe_limit = held->crowd * 3U / 4;
	/* One overflow loses several requests, and should halve the window once. */
	if (held->sent_at < window->shrunk_at)
		return;
	window->limit = window->limit / 2 > WINDOW_LEAST ? window->limit / 2 : WINDOW_LEAST;
	window->answers = 0;
	window->shrunk_at = now;
}

/* A retry waits for room like any other request, or a burst that was lost would be lost again. */
int window_expired(struct window *window, uint64_t now)
{
	if (now < window->next_deadline && (!window->retry_waits || is_full(window)))
		return -1;
	for (struct slot *slot = window->slots; slot < window->slots + WINDOW_SLOTS; slot++)
		if (slot->counts_until <= now)
			stop_counting(window, slot);
	window->next_deadline = NEVER;
	window->retry_waits = false;
	for (struct slot *slot = window->slots; slot < window->slots + WINDOW_SLOTS; slot++) {
		if (!slot->tid)
			continue;
		if (slot->deadline > now) {
			wake_by(window, slot);
		} else if (slot->paused && is_full(window)) {
			window->retry_waits = true;
		} else {
			window->next_deadline = now;
			return (int)(slot - window->slots);
		}
	}
	return -1;
}
