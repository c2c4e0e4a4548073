/* Keeps the latest events, in memory and as records. */
#include "sm/context/history.h"

#include <sys/param.h>

#include "mad/wire.h"
#include "sm/base/memory.h"
#include "sm/intent/codec.h"
#include "sm/intent/words.h"

void history_init(struct history *history, const struct intent *intent)
{
	*history = (struct history){ .events = allocate(EVENT_HISTORY, sizeof(*history->events)) };
	FOR_EACH_RECORD(record, intent, RECORD_EVENT)
		history_recall(history, record);
}

void history_free(struct history *history)
{
	free(history->events);
}

static void make_way(struct history *history)
{
	unsigned int lengths[EVENT_STRANDS] = { 0 }, longest = 0;
	struct event *oldest = history->events, *end = oldest + history->count;

	for (const struct event *event = history->events; event < end; event++)
		if (++lengths[strand_of(event)] > lengths[longest])
			longest = strand_of(event);
	while (strand_of(oldest) != longest)
		oldest++;
	memmove(oldest, oldest + 1, (end - oldest - 1) * sizeof(*oldest));
	history->count--;
}

const struct event *history_add(struct history *history, const struct event *event)
{
	if (history->count == EVENT_HISTORY)
		make_way(history);
	struct event *kept = &history->events[history->count++];

	*kept = *event;
	kept->serial = ++history->last_serial;
	return kept;
}

const struct event *history_after(const struct history *history, uint64_t serial)
{
	const struct event *end = history->events + history->count, *low = history->events;

	for (const struct event *high = end; low < high;) {
		const struct event *middle = low + (high - low) / 2;

		if (middle->serial <= serial)
			low = middle + 1;
		else
			high = middle;
	}
	return low < end ? low : NULL;
}

/* Each strand is a ring of keys, so an old event is replaced and leaves no removal behind. */
static void store_event(struct history *history, struct intent *intent, const struct event *event)
{
	uint64_t count = ++history->stored_counts[strand_of(event)];
	struct key key = key_of(RECORD_EVENT, "%u %u %u", event->kind, event->subject,
				(unsigned int)(count % STORED_PER_STRAND));
	struct draft draft;

	draft_begin(&draft);
	fprintf(draft.file,
		"%" PRIu64 " %" PRIu64 " %u %#" PRIx64 " %#" PRIx64 " %u %#" PRIx64 " %u ", count,
		event->time, event->severity, event->manager, event->near.node_guid,
		event->near.port, event->far.node_guid, event->far.port);
	draft_text(&draft, event->text, sizeof(event->text));
	draft_store(&draft, intent, key.text);
}

void history_store(struct history *history, struct intent *intent)
{
	while (history->stored_serial < history->last_serial) {
		const struct event *event = history_after(history, history->stored_serial);

		if (!event->recalled)
			store_event(history, intent, event);
		history->stored_serial = event->serial;
	}
}

static struct event_place scan_place(struct scan *scan)
{
	uint64_t guid = scan_u64(scan);

	return (struct event_place){ guid, scan_number(scan, MAX_PORTS) };
}

void history_recall(struct history *history, const struct record *record)
{
	struct scan key = scan_key(record), value = scan_value(record);
	struct event event = { .kind = scan_number(&key, EVENT_KINDS - 1), .recalled = true };
	uint64_t count = scan_number(&value, SERIAL_LIMIT);

	event.subject = scan_number(&key, EVENT_SUBJECTS - 1);
	event.time = scan_number(&value, SERIAL_LIMIT);
	event.severity = scan_number(&value, SEVERITY_ERROR);
	event.manager = scan_u64(&value);
	event.near = scan_place(&value);
	event.far = scan_place(&value);
	scan_text(&value, event.text, sizeof(event.text));
	if (key.bad || value.bad)
		return;
	text_clean(event.text, sizeof(event.text), event.text, sizeof(event.text));
	history->stored_counts[strand_of(&event)] =
		MAX(history->stored_counts[strand_of(&event)], count);
	history_add(history, &event);
}
