/* What a command answers with, and the values that several commands share. */
#include "tools/result.h"

#include <math.h>
#include <stdarg.h>

#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/analysis/rating.h"

void query_set(struct query *query, const char *key, json_t *value)
{
	json_object_set_new(query->result, key, or_die(value));
}

void query_summarise(struct query *query, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	query_set(query, "summary", json_vsprintf(format, arguments));
	va_end(arguments);
}

json_t *query_list(struct query *query, const char *key)
{
	json_t *list = json_array();

	query_set(query, key, list);
	return list;
}

FILE *query_document(struct query *query)
{
	query->has_document = true;
	return query->out;
}

void add_row(json_t *rows, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	json_array_append_new(rows, or_die(json_vpack_ex(NULL, 0, format, arguments)));
	va_end(arguments);
}

void add_bandwidth_row(json_t *rows, struct fabric *fabric, const char *when)
{
	struct rating rating;

	rating_make(&rating, fabric);
	add_row(rows, "{ss so so sI sI}", "routes", when, "shift_bw",
		rounded_json(rating.bandwidth.shift), "random_bw",
		rounded_json(rating.bandwidth.random), "busiest_link", (json_int_t)rating.busiest,
		"detoured_pairs", (json_int_t)rating.verdict.detoured_pairs);
	rating_free(&rating);
}

json_t *gbps_json(uint32_t mbps)
{
	if (!mbps)
		return json_null();
	return mbps % 1000 ? json_real(mbps / 1000.0) : json_integer(mbps / 1000);
}

json_t *rounded_json(double value)
{
	return json_real(round(value * 1000) / 1000);
}
