/* What managers tell each other of their copies with each poll, and when they poll sooner. */
#include "sm/election/election.h"

#include "sm/base/memory.h"

#define MARK "ibsm\2" /* the last byte is the version of this exchange */

#define LEAST_GAP (5 * MILLISECONDS)
#define CURRENT_FOR SECONDS
#define ANSWERING_FOR (5 * SECONDS)
#define OFFER_LIFE (5 * SECONDS)

/* In an answer. */
enum { DIGEST_AT = 40, HELD_AT = 48, STORED_AT = 56, CANNOT_STORE = 1 };

/* In a poll. */
enum { POLL_BACK = 1, SAVE_AT_ONCE = 2 };

void copies_free(struct copies *copies)
{
	for (size_t i = 0; i < MOST_OFFERS; i++)
		free(copies->offers[i].bytes);
	free(copies->on_disk.list);
}

void copy_put_mark(const struct election *election, uint8_t *data)
{
	memcpy(data + COPY_MARK_AT, MARK, sizeof(MARK) - 1);
	put_be(data + COPY_AUTHOR_AT, 8, election->context->intent->self);
}

bool copy_has_mark(const uint8_t *data)
{
	return !memcmp(data + COPY_MARK_AT, MARK, sizeof(MARK) - 1);
}

static uint64_t own_serial(const struct election *election)
{
	const struct intent *intent = election->context->intent;

	return authors_last(&intent->authors, intent->self);
}

/* A Get's data means nothing to other managers, and they answer without the mark. */
void copies_fill_poll(struct election *election, struct peer_manager *peer, uint8_t *data)
{
	struct peer_copy *copy = &peer->copy;
	bool has_new = copy->held < own_serial(election);

	if (election->context->config->dry_run)
		return;
	copy_put_mark(election, data);
	/* Only once for each change, or two managers that are both behind would never stop. */
	if (copy->must_tell || (has_new && copy->told_serial != own_serial(election)))
		data[COPY_FLAGS_AT] |= POLL_BACK;
	if (copy->stored < election->copies.awaited_serial)
		data[COPY_FLAGS_AT] |= SAVE_AT_ONCE;
	copy->must_tell = false;
	copy->told_at = election->context->now;
	copy->told_serial = intent_own_serial(election->context->intent);
}

/* Anyone can send a poll, so it only ever makes us look. What we believe comes from answers. */
static void take_hints(struct election *election, uint64_t asker, uint8_t flags)
{
	for (size_t i = 0; i < election->peers.count; i++) {
		struct peer_manager *peer = &election->peers.list[i];

		if (!asker || peer->copy.author != asker)
			continue;
		if (flags & POLL_BACK)
			task_add(election->scheduler, peer->port, TASK_POLL_MANAGER);
		peer->copy.awaits_save = flags & SAVE_AT_ONCE;
		if (peer->copy.awaits_save && !election->copies.cannot_store)
			change_note(election->context, CHANGE_SAVE_AWAITED);
	}
}

void copies_answer_poll(struct election *election, const uint8_t *poll, uint8_t *answer)
{
	struct intent *intent = election->context->intent;
	uint64_t asker = get_be(poll + COPY_AUTHOR_AT, 8);

	if (!copy_has_mark(poll))
		return;
	take_hints(election, asker, poll[COPY_FLAGS_AT]);
	intent_own_serial(intent);
	copy_put_mark(election, answer);
	answer[COPY_FLAGS_AT] = election->copies.cannot_store ? CANNOT_STORE : 0;
	put_be(answer + DIGEST_AT, 8, authors_digest(&intent->authors));
	put_be(answer + HELD_AT, 8, authors_last(&intent->authors, asker));
	put_be(answer + STORED_AT, 8, authors_last(&election->copies.on_disk, asker));
}

/* While changes keep coming a peer never has the latest, but it can be close behind. */
static void note_progress(struct election *election, struct peer_copy *copy)
{
	if (copy->held < copy->offered)
		return;
	copy->complete_at = copy->offered_at;
	copy->offered = intent_own_serial(election->context->intent);
	copy->offered_at = election->context->now;
}

void copies_take_answer(struct election *election, struct peer_manager *peer, const uint8_t *data)
{
	const struct context *context = election->context;
	struct peer_copy *copy = &peer->copy;
	bool shares = copy_has_mark(data) && !context->config->dry_run &&
		      field64(data, IB_SMINFO_KEY_F) == context->config->sm_key;
	uint64_t author = shares ? get_be(data + COPY_AUTHOR_AT, 8) : 0;

	if (author != copy->author) {
		fetch_end(&copy->fetch);
		*copy = (struct peer_copy){ .author = author };
	}
	if (!author)
		return;
	copy->cannot_store = data[COPY_FLAGS_AT] & CANNOT_STORE;
	copy->digest = get_be(data + DIGEST_AT, 8);
	copy->held = get_be(data + HELD_AT, 8);
	copy->stored = get_be(data + STORED_AT, 8);
	copy->has_news = copy->digest != copy->merged_digest &&
			 copy->digest != authors_digest(&context->intent->authors);
	note_progress(election, copy);
}

void copies_note_save(struct election *election, struct authors *saved, bool succeeded)
{
	struct copies *copies = &election->copies;

	free(succeeded ? copies->on_disk.list : saved->list);
	if (succeeded)
		copies->on_disk = *saved;
	*saved = (struct authors){ 0 };
	copies->cannot_store = !succeeded;
	for (size_t i = 0; i < election->peers.count; i++)
		election->peers.list[i].copy.must_tell |= election->peers.list[i].copy.awaits_save;
}

uint64_t copies_hurry(struct election *election)
{
	uint64_t serial = intent_own_serial(election->context->intent);

	election->copies.awaited_serial = serial;
	for (size_t i = 0; i < election->peers.count; i++)
		election->peers.list[i].copy.must_tell |=
			election->peers.list[i].copy.stored < serial;
	change_note(election->context, CHANGE_SAVE_AWAITED);
	return serial;
}

bool copy_is_awaited(const struct election *election, const struct peer_manager *peer)
{
	const struct peer_copy *copy = &peer->copy;

	return copy->author && election->context->now < peer->alive_at + ANSWERING_FOR &&
	       (copy->held < own_serial(election) ||
		(copy->stored < election->copies.awaited_serial && !copy->cannot_store));
}

bool copy_is_current(const struct election *election, const struct peer_manager *peer)
{
	const struct peer_copy *copy = &peer->copy;

	return !copy->author || copy->held >= own_serial(election) ||
	       (copy->complete_at && election->context->now < copy->complete_at + CURRENT_FOR);
}

static uint64_t run_for_peer(struct election *election, struct peer_manager *peer)
{
	const struct peer_copy *copy = &peer->copy;
	uint64_t now = election->context->now, next = NEVER;
	bool must_tell = copy->must_tell || (copy_is_awaited(election, peer) &&
					     copy->told_serial != own_serial(election));

	if (!copy->author || !is_attached(peer->port))
		return NEVER;
	if (must_tell && !task_is_due(peer->port, TASK_POLL_MANAGER)) {
		if (now >= copy->told_at + LEAST_GAP)
			task_add(election->scheduler, peer->port, TASK_POLL_MANAGER);
		else
			next = copy->told_at + LEAST_GAP;
	}
	if (copy->has_news && now >= copy->fetch_after && !is_stopping(election) &&
	    !task_is_due(peer->port, TASK_COPY_INTENT) &&
	    !task_is_due(peer->port, TASK_FETCH_INTENT))
		task_add(election->scheduler, peer->port, TASK_COPY_INTENT);
	return next;
}

uint64_t copies_run(struct election *election)
{
	uint64_t next = NEVER;

	for (size_t i = 0; i < election->peers.count; i++)
		next = sooner(next, run_for_peer(election, &election->peers.list[i]));
	/* The poll of our own port wakes us often enough for this. */
	for (struct offer *offer = election->copies.offers;
	     offer < election->copies.offers + MOST_OFFERS; offer++) {
		if (offer->bytes && election->context->now > offer->used_at + OFFER_LIFE) {
			free(offer->bytes);
			*offer = (struct offer){ 0 };
		}
	}
	return next;
}
