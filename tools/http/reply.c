/* Makes replies, and finds the manager for them. */
#include <stdarg.h>

#include "sm/base/memory.h"
#include "tools/http/exchange.h"
#include "tools/source.h"

void reply_json(struct exchange *exchange, enum status status, json_t *value)
{
	free(exchange->text);
	exchange->status = status;
	exchange->type = "application/json";
	exchange->text = or_die(json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)));
	exchange->size = strlen(exchange->text);
	json_decref(value);
}

bool reply_error(struct exchange *exchange, enum status status, const char *format, ...)
{
	struct problem problem;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem.text, sizeof(problem.text), format, arguments);
	va_end(arguments);
	text_clean(problem.text, sizeof(problem.text), problem.text, sizeof(problem.text));
	reply_json(exchange, status, json_pack("{ss}", "error", problem.text));
	return false;
}

bool reply_too_large(struct exchange *exchange)
{
	return reply_error(exchange, STATUS_TOO_LARGE, "a body has at most %d bytes",
			   BODY_SIZE_LIMIT);
}

bool begin_query(struct exchange *exchange, struct query *query)
{
	query_init(query);
	if (exchange->service->socket)
		query->socket = or_die(strdup(exchange->service->socket));
	return query_find_manager(query) ||
	       reply_error(exchange, STATUS_UNAVAILABLE, "%s", query->problem.text);
}
