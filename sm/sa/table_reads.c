/* Answers whose records are read from the fabric when asked for, one SMP after another. */
#include "sm/sa/state.h"

enum { MAX_TABLE_READS = 16, MAX_TABLE_READS_PER_PORT = 4, DATA_OFFSET = 8 };

#define PATIENCE (10 * SECONDS)

struct table_read {
	LIST_ENTRY(table_read) link;
	struct query query;
	size_t done; /* records */
	uint64_t deadline;
};

static uint8_t *next_record(const struct table_read *table_read)
{
	return table_read->query.answer + SA_HEADER +
	       table_read->done * table_read->query.type->size;
}

static bool waits_for(const struct table_read *table_read, const struct port *port)
{
	return table_read->done < table_read->query.count &&
	       get_be(next_record(table_read), 2) == port->lid;
}

/* Has the next record read. False if its port is gone or unresponsive, or the time is up. */
static bool keep_reading(struct sa *sa, const struct table_read *table_read)
{
	struct port *port = port_with_lid(sa, get_be(next_record(table_read), 2));

	if (!port || port->node->unresponsive || sa->context->now >= table_read->deadline)
		return false;
	if (!task_is_due(port, TASK_READ_FOR_SA))
		task_add(sa->scheduler, port, TASK_READ_FOR_SA);
	return true;
}

void table_read_begin(struct query *query)
{
	struct sa *sa = query->sa;
	unsigned int all = 0, own = 0;
	struct table_read *table_read;

	LIST_FOREACH(table_read, &sa->table_reads, link) {
		all++;
		own += table_read->query.asker == query->asker;
	}
	if (all == MAX_TABLE_READS || own == MAX_TABLE_READS_PER_PORT) {
		query->status = SA_STATUS(NO_RESOURCES);
		query_reply(query);
		return;
	}
	table_read = allocate(1, sizeof(*table_read));
	table_read->query = *query;
	table_read->deadline = sa->context->now + PATIENCE;
	*query = (struct query){ 0 };
	LIST_INSERT_HEAD(&sa->table_reads, table_read, link);
}

static void discard(struct table_read *table_read)
{
	LIST_REMOVE(table_read, link);
	query_clear(&table_read->query);
	free(table_read);
}

void table_reads_cancel(struct sa *sa, const struct sa_client *client)
{
	struct table_read *each, *next;

	LIST_FOREACH_SAFE(each, &sa->table_reads, link, next)
		if (each->query.asker == client)
			discard(each);
}

uint64_t table_reads_run(struct sa *sa)
{
	struct table_read *each, *next;
	uint64_t due = NEVER;

	LIST_FOREACH_SAFE(each, &sa->table_reads, link, next) {
		if (each->done < each->query.count && keep_reading(sa, each)) {
			due = sooner(due, each->deadline);
			continue;
		}
		if (each->done < each->query.count)
			each->query.status = STATUS_NO_REPLY;
		query_reply(&each->query);
		discard(each);
	}
	return due;
}

static bool next_read(void *owner, struct port *port, struct request *request)
{
	struct sa *sa = owner;
	struct table_read *table_read, *oldest = NULL;

	LIST_FOREACH(table_read, &sa->table_reads, link)
		if (waits_for(table_read, port))
			oldest = table_read;
	for (; oldest && waits_for(oldest, port); oldest->done++)
		if (oldest->query.type->table_read(next_record(oldest), port, request))
			return true;
	return false;
}

static void take_data(void *owner, struct port *port, const struct request *request,
		      const uint8_t *data)
{
	struct sa *sa = owner;
	struct table_read *table_read;

	LIST_FOREACH(table_read, &sa->table_reads, link) {
		const struct record_type *type = table_read->query.type;
		struct request wanted;

		if (!waits_for(table_read, port))
			continue;
		type->table_read(next_record(table_read), port, &wanted);
		if (wanted.attribute != request->attribute || wanted.modifier != request->modifier)
			continue;
		memcpy(next_record(table_read) + DATA_OFFSET, data, type->size - DATA_OFFSET);
		table_read->done++;
	}
}

/* Some ports refuse to show a table that they claim to have. */
static bool take_failure(void *owner, struct port *port, const struct request *request, int status)
{
	struct sa *sa = owner;
	static const uint8_t empty[SMP_DATA];

	if (status != STATUS_UNANSWERED)
		take_data(sa, port, request, empty);
	return true;
}

const struct task table_read_task = {
	.what = "QoS table",
	.next = next_read,
	.answered = take_data,
	.failed = take_failure,
};
