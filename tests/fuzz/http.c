/*
 * The target for HTTP requests. An input is a method, a path and a Content-Type, a line each, and
 * then the body. What ibsm-http would send to the socket goes to a manager on the model.
 */
#include "sm/intent/intent.h"
#include "tests/fuzz/fuzz.h"
#include "tools/http/exchange.h"

#define RULES (1U << RULE_FORWARDING_LOOP | 1U << RULE_LINK_BOUNCED | 1U << RULE_LID_MOVED)

static struct model *fabric;

bool ask_model(const char *path, json_t *request, json_t **answer,
	       struct problem *problem) __asm__("__wrap_client_ask");
bool fetch_from_model(const char *path, unsigned int sections, uint64_t node_guid,
		      struct buffer *bytes,
		      struct problem *problem) __asm__("__wrap_client_snapshot");
bool admit_anyone(const struct users *users, const char *name,
		  const char *password) __asm__("__wrap_users_admit");

/* Takes over the request. */
static struct buffer reply_to_json(json_t *request)
{
	json_object_set_new(request, "version", json_integer(PROTOCOL_VERSION));
	char *text = or_die(json_dumps(request, 0));
	struct buffer reply = reply_to(fabric, true, text, strlen(text));

	free(text);
	json_decref(request);
	return reply;
}

bool ask_model(const char *path, json_t *request, json_t **answer, struct problem *problem)
{
	struct buffer reply = reply_to_json(request);

	(void)path;
	*answer = json_loadb((char *)reply.bytes, reply.size, JSON_DISABLE_EOF_CHECK, NULL);
	buffer_free(&reply);
	return json_is_true(json_object_get(*answer, "ok")) ||
	       fail(problem, "%s", json_string_value(json_object_get(*answer, "error")));
}

bool fetch_from_model(const char *path, unsigned int sections, uint64_t node_guid,
		      struct buffer *bytes, struct problem *problem)
{
	struct buffer reply = reply_to_json(json_pack("{ss}", "request", "snapshot"));
	const uint8_t *start = (uint8_t *)rawmemchr(reply.bytes, '\n') + 1;
	size_t size = reply.bytes + reply.size - start;

	(void)path, (void)sections, (void)node_guid, (void)problem;
	bytes->size = 0;
	memcpy(buffer_extend(bytes, size), start, size);
	buffer_free(&reply);
	return true;
}

bool admit_anyone(const struct users *users, const char *name, const char *password)
{
	(void)users, (void)name, (void)password;
	return true;
}

static uint64_t tenants_digest(void)
{
	const struct intent *intent = sm_context(fabric->managers[0]->sm)->intent;
	uint64_t sum = 0;

	for (enum record_kind kind = RECORD_TENANT; kind <= RECORD_MEMBER; kind++)
		FOR_EACH_RECORD(record, intent, kind)
			sum += (uint64_t)digest_of(record->key, strlen(record->key)) *
			       digest_of(record->value, strlen(record->value));
	return sum;
}

static void judge(const struct exchange *exchange, bool has_changed)
{
	json_t *reply = json_loadb(exchange->text, exchange->size, 0, NULL);

	require(exchange->status >= STATUS_OK && exchange->type, "a request has no reply");
	require(exchange->status == STATUS_OK || json_is_string(json_object_get(reply, "error")),
		"a refusal names no cause");
	require(!has_changed || exchange->status == STATUS_OK ||
			exchange->status == STATUS_NOT_DONE,
		"a request that was refused has changed a tenant");
	require(!has_changed || strcmp(exchange->method, "GET") != 0, "a GET has changed a tenant");
	json_decref(reply);
}

static bool try_request(const uint8_t *bytes, size_t size)
{
	const struct service service = { .socket = "the model", .users = (struct users *)&fabric };
	struct exchange exchange = { .service = &service,
				     .peer = "here",
				     .user = "fuzz",
				     .guids_data = "true",
				     .qos_conf = "true" };
	char *text = or_die(strndup((const char *)bytes, size)), *rest = text;

	exchange.method = strsep(&rest, "\n");
	exchange.path = rest ? strsep(&rest, "\n") : "";
	exchange.content_type = strsep(&rest, "\n");
	if (rest) {
		exchange.body = (const char *)bytes + (rest - text);
		exchange.body_size = size - (rest - text);
	}
	fabric = shared_fabric(RULES);
	uint64_t before = tenants_digest();

	if (exchange_admit(&exchange))
		exchange_answer(&exchange);
	judge(&exchange, tenants_digest() != before);
	free(exchange.text);
	free(text);
	return exchange.status == STATUS_OK;
}

#define PKEYS "\n/ufmRest/resources/pkeys"
#define AS_JSON "\napplication/json\n"

static void sow_requests(void)
{
	static const char *const requests[] = {
		"POST" PKEYS AS_JSON
		"{\"pkey\": \"0x000A\", \"guids\": [\"0008f10400000301\", \"0x77\"], \"index0\": false, \"ip_over_ib\": true, \"membership\": \"limited\"}",
		"PUT" PKEYS "/qos_conf" AS_JSON
		"{\"pkey\": \"0xa\", \"mtu_limit\": 4, \"service_level\": 1, \"rate_limit\": 2.5}",
		"GET" PKEYS "/",
		"GET" PKEYS "/0xa",
		"GET\n/ufmRest/resources/ports",
		"GET\n/ufmRest/app/ufm_version",
		"GET\n/health",
		"POST\n/ufmRest/actions/remove_guids_from_pkey" AS_JSON
		"{\"pkey\": \"0xa\", \"guids\": [\"0008f10400000301\"]}",
		"DELETE" PKEYS "/0xa/guids/0008f10400000301,0x77",
		"DELETE" PKEYS "/0xa",
	};

	for (size_t i = 0; i < COUNT(requests); i++)
		sow_text(requests[i]);
}

const struct target http_target = { "http", try_request, sow_requests, 3000 };
