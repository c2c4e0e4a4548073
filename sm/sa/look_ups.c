/* Answers whose records are read from the fabric when asked for, one SMP after another. */
#include "sm/sa/state.h"

enum { MAX_LOOK_UPS = 16, MAX_LOOK_UPS_PER_PORT = 4, DATA_OFFSET = 8 };

#define PATIENCE (10 * SECONDS)

struct look_up {
	LIST_ENTRY(look_up) link;
	struct query query;
	size_t done; /* records */
	uint64_t deadline;
};

static uint8_t *next_record(const struct look_up *look_up)
{
	return look_up->query.answer + SA_HEADER + look_up->done * look_up->query.type->size;
}

static bool waits_for(const struct look_up *look_up, const struct port *port)
{
	return look_up->done < look_up->query.count && get_be(next_record(look_up), 2) == port->lid;
}

/* Has the next record read. False if its port is gone or silent, or the time is up. */
static bool keep_reading(struct sm *sm, const struct look_up *look_up)
{
	struct port *port = port_with_lid(sm, get_be(next_record(look_up), 2));

	if (!port || port->node->silent || sm->now >= look_up->deadline)
		return false;
	if (!chore_is_due(port, CHORE_LOOK_UP))
		chore_add(sm, port, CHORE_LOOK_UP);
	return true;
}

void look_up_begin(struct query *query)
{
	struct sm *sm = query->sm;
	unsigned int all = 0, own = 0;
	struct look_up *look_up;

	LIST_FOREACH(look_up, &sm->sa->look_ups, link) {
		all++;
		own += look_up->query.asker == query->asker;
	}
	if (all == MAX_LOOK_UPS || own == MAX_LOOK_UPS_PER_PORT) {
		query->status = SA_STATUS(NO_RESOURCES);
		query_reply(query);
		return;
	}
	look_up = allocate(1, sizeof(*look_up));
	look_up->query = *query;
	look_up->deadline = sm->now + PATIENCE;
	*query = (struct query){ 0 };
	LIST_INSERT_HEAD(&sm->sa->look_ups, look_up, link);
}

static void discard(struct look_up *look_up)
{
	LIST_REMOVE(look_up, link);
	query_clear(&look_up->query);
	free(look_up);
}

void look_ups_cancel(struct sm *sm, const struct sa_client *client)
{
	struct look_up *each, *next;

	LIST_FOREACH_SAFE(each, &sm->sa->look_ups, link, next)
		if (each->query.asker == client)
			discard(each);
}

uint64_t look_ups_run(struct sm *sm)
{
	struct look_up *each, *next;
	uint64_t due = NEVER;

	LIST_FOREACH_SAFE(each, &sm->sa->look_ups, link, next) {
		if (each->done < each->query.count && keep_reading(sm, each)) {
			due = sooner(due, each->deadline);
			continue;
		}
		if (each->done < each->query.count)
			each->query.status = STATUS_SILENCE;
		query_reply(&each->query);
		discard(each);
	}
	return due;
}

static bool next_read(struct sm *sm, struct port *port, struct call *call)
{
	struct look_up *look_up, *oldest = NULL;

	LIST_FOREACH(look_up, &sm->sa->look_ups, link)
		if (waits_for(look_up, port))
			oldest = look_up;
	for (; oldest && waits_for(oldest, port); oldest->done++)
		if (oldest->query.type->look_up(next_record(oldest), port, call))
			return true;
	return false;
}

static void take_data(struct sm *sm, struct port *port, const struct call *call,
		      const uint8_t *data)
{
	struct look_up *look_up;

	LIST_FOREACH(look_up, &sm->sa->look_ups, link) {
		const struct record_type *type = look_up->query.type;
		struct call wanted;

		if (!waits_for(look_up, port))
			continue;
		type->look_up(next_record(look_up), port, &wanted);
		if (wanted.attribute != call->attribute || wanted.modifier != call->modifier)
			continue;
		memcpy(next_record(look_up) + DATA_OFFSET, data, type->size - DATA_OFFSET);
		look_up->done++;
	}
}

/* Some ports refuse to show a table that they claim to have. */
static bool take_failure(struct sm *sm, struct port *port, const struct call *call, int status)
{
	static const uint8_t empty[SMP_DATA];

	if (status != CALL_UNANSWERED)
		take_data(sm, port, call, empty);
	return true;
}

const struct chore look_up_chore = {
	.what = "QoS table",
	.next = next_read,
	.answered = take_data,
	.failed = take_failure,
};
