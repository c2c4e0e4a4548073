/* Carries a copy of the intent from one manager to another, compressed, 64 bytes at a time. */
#include "sm/election/election.h"

#include <sys/param.h>
#include <zlib.h>

#include "sm/base/memory.h"
#include "sm/intent/merge.h"
#include "sm/intent/stored.h"

#define PAUSE_AFTER_REFUSAL (5 * SECONDS)

/* In the request, and in the answer for piece 0. */
enum { NUMBER_AT = 40, SINCE_AT = 48, SIZE_AT = 40, TEXT_SIZE_AT = 44 };

/* A poll of SMInfo must get its turn on the port, or the peer would seem to be dead. */
enum { PIECES_PER_TURN = 64 };

/* A peer that changes all the time must not hold up a takeover. */
enum { FETCHES_BEFORE_TAKEOVER = 3 };

void fetch_end(struct fetch *fetch)
{
	free(fetch->bytes);
	*fetch = (struct fetch){ 0 };
}

static void fetch_begin(struct election *election, struct fetch *fetch, uint64_t since)
{
	fetch_end(fetch);
	fetch->number = ++election->copies.last_fetch;
	fetch->since = since;
}

void fetch_from_all(struct election *election)
{
	for (size_t i = 0; i < election->peers.count; i++) {
		struct peer_manager *peer = &election->peers.list[i];

		peer->copy.fetches_left = FETCHES_BEFORE_TAKEOVER;
		if (peer->copy.has_news)
			task_add(election->scheduler, peer->port, TASK_FETCH_INTENT);
	}
}

static bool may_go_on(struct election *election, struct peer_manager *peer,
		      const struct request *request)
{
	if (!peer->copy.has_news || election->context->now < peer->copy.fetch_after)
		return false;
	if (request->task == TASK_FETCH_INTENT)
		return peer->copy.fetches_left > 0;
	return request->step < PIECES_PER_TURN && !task_is_due(peer->port, TASK_FETCH_INTENT);
}

static uint32_t next_piece(const struct fetch *fetch)
{
	return COPY_PIECE | (fetch->bytes ? 1 + fetch->received / SMP_DATA : 0);
}

static bool next_request(void *owner, struct port *port, struct request *request)
{
	struct election *election = owner;
	struct peer_manager *peer = peer_at(election, port);

	if (!peer || !may_go_on(election, peer, request))
		return false;
	struct fetch *fetch = &peer->copy.fetch;

	/* What is newer than all that we have is usually all that we lack. */
	if (!fetch->number)
		fetch_begin(election, fetch, election->context->intent->latest);
	request->attribute = UMAD_SM_ATTR_SM_INFO;
	request->modifier = next_piece(fetch);
	copy_put_mark(election, request->data);
	set_field64(request->data, IB_SMINFO_KEY_F, election->context->config->sm_key);
	put_be(request->data + NUMBER_AT, 4, fetch->number);
	put_be(request->data + SINCE_AT, 8, fetch->since);
	return true;
}

static void refuse(struct election *election, struct peer_manager *peer, const char *reason)
{
	uint32_t complaint = digest_of(reason, strlen(reason));

	if (complaint != peer->copy.complaint)
		report_at(
			election->context, peer->port, SEVERITY_ERROR, EVENT_STATE,
			"refused the whole copy of the intent from the manager on %s, and will ask again: %s",
			port_label(peer->port).text, reason);
	peer->copy.complaint = complaint;
	peer->copy.fetch_after = election->context->now + PAUSE_AFTER_REFUSAL;
	fetch_end(&peer->copy.fetch);
}

static const char *flaw_of(const struct election *election, const struct peer_manager *peer,
			   const struct copy *copy)
{
	const struct author *author = author_find(&copy->intent->authors, peer->copy.author);

	if (!author || author->port_guid != peer->port->guid)
		return "it is not that manager's own";
	if (copy->since != peer->copy.fetch.since)
		return "it is not the part that was asked for";
	if (copy->m_keys[0])
		return "it holds an M_Key";
	return merge_fits(election->context->intent, copy->intent)
		       ? NULL
		       : "together with ours it would pass the limit of size";
}

static void take_copy(struct election *election, struct peer_manager *peer, const struct copy *copy)
{
	struct peer_copy *known = &peer->copy;
	uint64_t since =
		merge_needs_since(election->context->intent, copy->intent, known->merged_horizon);

	if (since < copy->since) {
		fetch_begin(election, &known->fetch, since);
		return;
	}
	fetch_end(&known->fetch);
	merge_peer_copy(election, peer, copy);
	known->merged_digest = authors_digest(&copy->intent->authors);
	known->merged_horizon = copy->intent->horizon;
	known->fetches_left -= known->fetches_left > 0;
	known->complaint = 0;
	/* The digest that it showed may be older than this copy, or newer. One more fetch tells. */
	known->has_news = known->digest != known->merged_digest;
	known->digest = known->merged_digest;
	known->must_tell = true;
	if (known->awaits_save)
		change_note(election->context, CHANGE_SAVE_AWAITED);
}

static void take_text(struct election *election, struct peer_manager *peer)
{
	const struct fetch *fetch = &peer->copy.fetch;
	struct problem problem = { "it is damaged" };
	char *text = allocate(fetch->text_size + 1, 1);
	uLongf size = fetch->text_size;
	struct copy copy = { 0 };
	bool is_read = uncompress((Bytef *)text, &size, fetch->bytes, fetch->size) == Z_OK &&
		       copy_decode(&copy, "copy", text, size, &problem);
	const char *flaw = is_read ? flaw_of(election, peer, &copy) : problem.text;

	free(text);
	if (flaw)
		refuse(election, peer, flaw);
	else
		take_copy(election, peer, &copy);
	intent_destroy(copy.intent);
}

static void take_piece(void *owner, struct port *port, const struct request *request,
		       const uint8_t *data)
{
	struct election *election = owner;
	struct peer_manager *peer = peer_at(election, port);

	if (!peer || get_be(request->data + NUMBER_AT, 4) != peer->copy.fetch.number ||
	    request->modifier != next_piece(&peer->copy.fetch))
		return;
	struct fetch *fetch = &peer->copy.fetch;

	if (!fetch->bytes) {
		fetch->size = get_be(data + SIZE_AT, 4);
		fetch->text_size = get_be(data + TEXT_SIZE_AT, 4);
		if (!copy_has_mark(data) || MAX(fetch->size, fetch->text_size) > STORED_SIZE_LIMIT)
			refuse(election, peer, "it is too large, or no copy at all");
		else
			fetch->bytes = allocate(fetch->size + SMP_DATA, 1);
		return;
	}
	memcpy(fetch->bytes + fetch->received, data, SMP_DATA);
	fetch->received += SMP_DATA;
	if (fetch->received >= fetch->size)
		take_text(election, peer);
}

/* The next answer to a poll shows the news again. A peer that has restarted refuses to go on. */
static bool take_failure(void *owner, struct port *port, const struct request *request, int status)
{
	struct peer_manager *peer = peer_at(owner, port);

	(void)request;
	if (!peer)
		return false;
	peer->copy.has_news = false;
	if (status != STATUS_UNANSWERED)
		fetch_end(&peer->copy.fetch);
	return false;
}

const struct task fetch_task = {
	.what = "intent",
	.next = next_request,
	.answered = take_piece,
	.failed = take_failure,
};

/* That asker's, or else the one that has been idle longest. */
static struct offer *offer_for(struct copies *copies, uint64_t asker)
{
	struct offer *idlest = copies->offers;

	for (struct offer *offer = copies->offers; offer < copies->offers + MOST_OFFERS; offer++) {
		if (offer->bytes && offer->asker == asker)
			return offer;
		if (offer->used_at < idlest->used_at)
			idlest = offer;
	}
	return idlest;
}

/* Each piece costs a round trip, and the text shrinks several times over. */
static void fill_offer(struct offer *offer, const struct copy *copy)
{
	char *text = copy_encode(copy, &offer->text_size);
	uLongf size = compressBound(offer->text_size);

	offer->bytes = allocate(size, 1);
	int status = compress2(offer->bytes, &size, (Bytef *)text, offer->text_size, Z_BEST_SPEED);

	offer->bytes = reallocate(or_die(status == Z_OK ? offer->bytes : NULL), size, 1);
	offer->size = size;
	free(text);
}

/* The text is made once, for piece 0, so that all pieces are of one moment. */
uint16_t fetch_answer(struct election *election, const struct umad_smp *smp, uint8_t *answer)
{
	uint64_t asker = get_be(smp->data + COPY_AUTHOR_AT, 8);
	uint32_t number = get_be(smp->data + NUMBER_AT, 4);
	size_t piece = be32toh(smp->attr_mod) & ~COPY_PIECE;
	struct offer *offer = offer_for(&election->copies, asker);
	bool is_theirs = offer->bytes && offer->asker == asker;

	memset(answer, 0, SMP_DATA);
	if (field64(smp->data, IB_SMINFO_KEY_F) != election->context->config->sm_key) {
		report(election->context, SEVERITY_WARNING, EVENT_TRAP,
		       "refused a copy of the intent to a manager with another SM_Key");
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}
	if (!piece && (!is_theirs || number > offer->number)) {
		const struct copy copy = {
			.intent = election->context->intent,
			.since = MIN(get_be(smp->data + SINCE_AT, 8), SERIAL_LIMIT),
		};

		free(offer->bytes);
		*offer = (struct offer){ .asker = asker, .number = number };
		fill_offer(offer, &copy);
	} else if (!is_theirs || number != offer->number ||
		   piece > (offer->size + SMP_DATA - 1) / SMP_DATA) {
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}
	offer->used_at = election->context->now;
	if (piece) {
		size_t start = (piece - 1) * SMP_DATA;

		memcpy(answer, offer->bytes + start, MIN(offer->size - start, SMP_DATA));
	} else {
		copy_put_mark(election, answer);
		put_be(answer + SIZE_AT, 4, offer->size);
		put_be(answer + TEXT_SIZE_AT, 4, offer->text_size);
	}
	return 0;
}
