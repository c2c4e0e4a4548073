/* The calls of UFM that change a partition. Each is one request to the manager. */
#include <inttypes.h>
#include <strings.h>

#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/http/exchange.h"
#include "tools/input/client.h"
#include "tools/outcome.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum { GUID_DIGITS = 16, KILOBYTE = 1024 };

/* To be released; NULL once the request is refused. */
static json_t *read_body(struct exchange *exchange)
{
	json_error_t error;
	json_t *body = json_loadb(exchange->body ? exchange->body : "", exchange->body_size,
				  JSON_REJECT_DUPLICATES, &error);

	if (!body)
		reply_error(exchange, STATUS_BAD_REQUEST, "bad JSON at line %d, column %d: %s",
			    error.line, error.column, error.text);
	return body;
}

static bool refuse_members(struct exchange *exchange, const json_error_t *error)
{
	return reply_error(exchange, STATUS_BAD_REQUEST, "bad body: %s", error->text);
}

/* Only GUIDs, so that a mistyped one can never be taken for a host list. */
static bool add_guid(struct exchange *exchange, json_t *members, const char *text)
{
	bool is_bare =
		text && strlen(text) == GUID_DIGITS && strspn(text, HEX_DIGITS) == GUID_DIGITS;
	uint64_t guid = is_bare ? strtoull(text, NULL, 16) : 0;

	if (!text || (!guid && !text_guid(text, &guid)))
		return reply_error(
			exchange, STATUS_BAD_REQUEST,
			"a GUID is a string of 16 hex digits, not all 0, unlike number %zu%s%.64s",
			json_array_size(members) + 1, text ? ": " : "", text ? text : "");
	json_array_append_new(members, guid_json(guid));
	return true;
}

static bool take_guids(struct exchange *exchange, json_t *partition, const json_t *guids)
{
	json_t *members = json_array();

	json_object_set_new(partition, "members", members);
	if (!json_is_array(guids))
		return reply_error(exchange, STATUS_BAD_REQUEST, "bad body: guids must be a list");
	for (size_t i = 0; i < json_array_size(guids); i++)
		if (!add_guid(exchange, members, json_string_value(json_array_get(guids, i))))
			return false;
	return true;
}

static bool take_pkey(struct exchange *exchange, json_t *partition, const char *text, size_t length,
		      uint16_t *pkey)
{
	return read_pkey(exchange, text, length, pkey) &&
	       !json_object_set_new(partition, "pkey", json_sprintf("0x%04x", *pkey));
}

static void pass_refusal_on(struct exchange *exchange, json_t *answer, const char *error)
{
	if (!answer)
		reply_error(exchange, STATUS_UNAVAILABLE, "%s", error);
	else if (json_is_false(json_object_get(answer, "owner")))
		reply_error(exchange, STATUS_NOT_DONE, "ibsm-http runs as the wrong user: %s",
			    error);
	else if (json_is_false(json_object_get(answer, "in_charge")))
		reply_json(exchange, STATUS_UNAVAILABLE,
			   json_pack("{ss sO?}", "error", error, "master",
				     json_object_get(answer, "master")));
	else
		reply_error(exchange, STATUS_BAD_REQUEST, "%s", error);
}

/* `found_if` names the member of the outcome without which there was no such partition. */
static void pass_outcome_on(struct exchange *exchange, json_t *outcome, const char *found_if)
{
	if (is_done(outcome) && found_if && !json_is_true(json_object_get(outcome, found_if)))
		reply_error(exchange, STATUS_NOT_FOUND, "no partition has the pkey %s",
			    text_in(outcome, "pkey"));
	else
		reply_json(exchange, is_done(outcome) ? STATUS_OK : STATUS_NOT_DONE,
			   json_incref(outcome));
}

static void ask_manager(struct exchange *exchange, const char *request, json_t *partition,
			const char *found_if)
{
	json_t *acceptance = NULL, *outcome = NULL;
	struct query query;
	char user[2 * NAME_SIZE];

	snprintf(user, sizeof(user), "%s at %s", exchange->user, exchange->peer);
	text_clean(user, sizeof(user), user, sizeof(user));
	json_object_set_new(partition, "user", json_string(user));
	bool accepted = begin_query(exchange, &query) &&
			client_ask(query.socket,
				   json_pack("{ss sO}", "request", request, "partition", partition),
				   &acceptance, &query.problem);

	if (accepted)
		outcome = await_outcome(&query, acceptance);
	if (outcome)
		pass_outcome_on(exchange, outcome, found_if);
	else
		pass_refusal_on(exchange, accepted ? NULL : acceptance, query.problem.text);
	json_decref(acceptance);
	json_decref(outcome);
	query_free(&query);
}

/* The manager checks the other two. */
static bool take_qos(struct exchange *exchange, json_t *partition, const json_t *mtu, json_t *sl,
		     json_t *rate)
{
	json_int_t kilobytes = json_integer_value(mtu);

	if (mtu && kilobytes != 2 && kilobytes != 4)
		return reply_error(exchange, STATUS_BAD_REQUEST, "mtu_limit is 2 or 4");
	json_object_update_new(partition, json_pack("{so* sO* sO*}", "mtu",
						    mtu ? json_integer(kilobytes * KILOBYTE) : NULL,
						    "sl", sl, "rate", rate));
	return true;
}

static bool read_addition(struct exchange *exchange, json_t *body, json_t *partition)
{
	json_t *guids = NULL, *ipoib = NULL, *mtu = NULL, *sl = NULL, *rate = NULL;
	const char *key = NULL, *membership = "full";
	int index0 = false;
	json_error_t error;
	uint16_t pkey;

	if (json_unpack_ex(body, &error, JSON_STRICT, "{ss so s?b s?o s?s s?o s?o s?o}", "pkey",
			   &key, "guids", &guids, "index0", &index0, "ip_over_ib", &ipoib,
			   "membership", &membership, "mtu_limit", &mtu, "service_level", &sl,
			   "rate_limit", &rate))
		return refuse_members(exchange, &error);
	if (strcasecmp(membership, "full") != 0 && strcasecmp(membership, "limited") != 0)
		return reply_error(exchange, STATUS_BAD_REQUEST, "membership is full or limited");
	json_object_update_new(partition,
			       json_pack("{sb sb sO*}", "index0", index0, "limited",
					 !strcasecmp(membership, "limited"), "ipoib", ipoib));
	return take_pkey(exchange, partition, key, strlen(key), &pkey) &&
	       take_guids(exchange, partition, guids) &&
	       take_qos(exchange, partition, mtu, sl, rate);
}

static bool read_removal(struct exchange *exchange, json_t *body, json_t *partition)
{
	const char *key = NULL;
	json_t *guids = NULL;
	json_error_t error;
	uint16_t pkey;

	if (json_unpack_ex(body, &error, JSON_STRICT, "{ss so}", "pkey", &key, "guids", &guids))
		return refuse_members(exchange, &error);
	return take_pkey(exchange, partition, key, strlen(key), &pkey) &&
	       take_guids(exchange, partition, guids);
}

static bool read_qos(struct exchange *exchange, json_t *body, json_t *partition)
{
	json_t *mtu = NULL, *sl = NULL, *rate = NULL;
	const char *key = NULL;
	json_error_t error;
	uint16_t pkey = 0;

	if (json_unpack_ex(body, &error, JSON_STRICT, "{ss s?o s?o s?o}", "pkey", &key, "mtu_limit",
			   &mtu, "service_level", &sl, "rate_limit", &rate))
		return refuse_members(exchange, &error);
	return take_pkey(exchange, partition, key, strlen(key), &pkey) &&
	       take_qos(exchange, partition, mtu, sl, rate) && require_partition(exchange, pkey);
}

static void change(struct exchange *exchange, bool (*read)(struct exchange *, json_t *, json_t *),
		   const char *request, const char *found_if)
{
	json_t *body = read_body(exchange), *partition = json_object();

	if (body && read(exchange, body, partition))
		ask_manager(exchange, request, partition, found_if);
	json_decref(partition);
	json_decref(body);
}

void add_guids(struct exchange *exchange)
{
	change(exchange, read_addition, "partition-add", NULL);
}

/* It stays safe to repeat after the partition has been deleted. */
void remove_guids(struct exchange *exchange)
{
	change(exchange, read_removal, "partition-remove", "known");
}

void change_qos(struct exchange *exchange)
{
	change(exchange, read_qos, "partition-add", NULL);
}

/* "/guids/G1,G2" */
static bool take_guids_in_path(struct exchange *exchange, json_t *partition, const char *path)
{
	static const char start[] = "/guids/";

	if (strncmp(path, start, strlen(start)) != 0)
		return reply_error(exchange, STATUS_NOT_FOUND,
				   "after the pkey, only /guids/GUID,... may follow");
	char *list = or_die(strdup(path + strlen(start))), *rest = list;
	json_t *members = json_array();
	bool taken = true;

	while (taken && rest)
		taken = add_guid(exchange, members, strsep(&rest, ","));
	json_object_set_new(partition, "members", members);
	free(list);
	return taken;
}

void delete_pkey_or_guids(struct exchange *exchange)
{
	size_t length = strcspn(exchange->rest, "/");
	const char *more = exchange->rest + length;
	json_t *partition = json_object();
	uint16_t pkey;

	if (take_pkey(exchange, partition, exchange->rest, length, &pkey) &&
	    (!*more || take_guids_in_path(exchange, partition, more)))
		ask_manager(exchange, "partition-remove", partition, "existed");
	json_decref(partition);
}
