/* The metrics, the health and the map, which are what ibsmquery prints. */
#include <pthread.h>

#include "sm/base/memory.h"
#include "tools/command_line.h"
#include "tools/http/exchange.h"

#define PAGE_START \
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head><meta charset=\"utf-8\">" \
	"<meta http-equiv=\"refresh\" content=\"60\"><title>InfiniBand fabric</title></head>\n<body>\n"
#define PAGE_END "</body>\n</html>\n"

struct page {
	const char *command, *type, *before, *after;
	bool json;
};

static void send_page(struct exchange *exchange, const struct page *page)
{
	/* Each holds a copy of the whole fabric, so they go one at a time. */
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	struct query query;

	/* The metrics have their own way to say that there is no manager. */
	begin_query(exchange, &query);
	free(exchange->text);
	FILE *out = or_die(open_memstream(&exchange->text, &exchange->size));

	query.command = command_named(page->command);
	query.json = page->json;
	fputs(page->before, out);
	pthread_mutex_lock(&turn);
	bool done = query_run(&query, out);

	fputs(page->after, out);
	or_die(fclose(out) ? NULL : exchange->text);
	exchange->status = STATUS_OK;
	exchange->type = page->type;
	if (!done)
		reply_error(exchange, STATUS_UNAVAILABLE, "%s", query.problem.text);
	query_free(&query);
	pthread_mutex_unlock(&turn);
}

void send_metrics(struct exchange *exchange)
{
	send_page(exchange, &(struct page){ "metrics", "text/plain; version=0.0.4; charset=utf-8",
					    "", "", false });
}

void send_health(struct exchange *exchange)
{
	send_page(exchange, &(struct page){ "health", "application/json", "", "", true });
}

void send_map(struct exchange *exchange)
{
	send_page(exchange,
		  &(struct page){ "map", "text/html; charset=utf-8", PAGE_START, PAGE_END, false });
}
