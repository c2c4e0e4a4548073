/* The target for requests on the control socket. */
#include <inttypes.h>

#include "tests/fuzz/fuzz.h"

#define RULES (1U << RULE_FORWARDING_LOOP | 1U << RULE_LINK_BOUNCED | 1U << RULE_LID_MOVED)

static bool try_request(const uint8_t *bytes, size_t size)
{
	struct model *model = shared_fabric(RULES);
	struct buffer reply = reply_to(model, true, (const char *)bytes, size);
	json_t *answer = json_loadb((char *)reply.bytes, reply.size, JSON_DISABLE_EOF_CHECK, NULL);
	const char *error = json_string_value(json_object_get(answer, "error"));
	bool understood = !error || !strstr(error, "bad request");

	require(json_is_true(json_object_get(answer, "ok")) == !error,
		"an answer is neither a success nor an error");
	json_decref(answer);
	buffer_free(&reply);
	model_run(model, 10 * MILLISECONDS);
	return understood;
}

static void sow_requests(void)
{
	static const char *const requests[] = {
		"\"status\"",
		"\"events\", \"follow\": true",
		"\"snapshot\"",
		"\"snapshot\", \"sections\": [\"nodes\", \"table\"]",
		"\"drain\", \"port\": 3",
		"\"undrain\", \"port\": 3",
		"\"drain\"",
		"\"undrain\"",
		"\"forget\"",
		"\"reroute\"",
		"\"handover\"",
		"\"reload\"",
		"\"reload\", \"dry_run\": true",
		"\"handover\", \"undo\": true",
		"\"resweep\"",
		"\"read-pkeys\"",
		"\"partition-add\", \"partition\": {\"name\": \"red\", \"pkey\": \"0x20\", \"members\": [\"host[1-2]\", \"0x99\"], \"mtu\": 4096, \"rate\": 2.5, \"sl\": 1, \"limited\": true}",
		"\"partition-remove\", \"partition\": {\"name\": \"red\", \"members\": [\"host1\"], \"user\": \"me\"}",
		"\"partition-remove\", \"partition\": {\"pkey\": \"0x20\"}",
		"\"job-add\", \"job\": {\"name\": \"a\", \"ports\": [\"0x99\", \"0x98\"], \"seconds\": 5}",
		"\"job-remove\", \"job\": {\"name\": \"a\"}",
		"\"jobs\"",
		"\"await\", \"command\": 1",
	};
	uint64_t guid = shared_fabric(RULES)->switches[0]->guid;
	char text[320];

	for (size_t i = 0; i < COUNT(requests); i++) {
		snprintf(text, sizeof(text),
			 "{\"version\": 1, \"request\": %s, \"node\": \"%#" PRIx64 "\"}\n",
			 requests[i], guid);
		sow_text(text);
	}
}

const struct target socket_target = { "socket", try_request, sow_requests, 2000 };
