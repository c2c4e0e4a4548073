/* Waits for the manager to say how a command has ended, and puts that into the result. */
#include "tools/outcome.h"

#include "tools/input/client.h"
#include "tools/result.h"

json_t *await_outcome(struct query *query, const json_t *acceptance)
{
	json_t *command = json_object_get(acceptance, "command"), *outcome = NULL;

	if (!command) {
		fail(&query->problem,
		     "accepted, but the running ibsmd is too old to say when it is done; restart it");
		return NULL;
	}
	client_ask(query->socket, json_pack("{ss sO}", "request", "await", "command", command),
		   &outcome, &query->problem);
	return outcome;
}

json_t *carry_out(struct query *query, json_t *request)
{
	json_t *acceptance = NULL;
	json_t *outcome = client_ask(query->socket, request, &acceptance, &query->problem)
				  ? await_outcome(query, acceptance)
				  : NULL;

	json_decref(acceptance);
	return outcome;
}

bool is_done(const json_t *outcome)
{
	return json_is_true(json_object_get(outcome, "ok"));
}

void copy_member(struct query *query, const json_t *outcome, const char *key)
{
	json_t *value = json_object_get(outcome, key);

	if (value && (!json_is_array(value) || json_array_size(value)))
		query_set(query, key, json_incref(value));
}

bool tell(struct query *query, json_t *outcome)
{
	json_t *warnings = json_object_get(outcome, "warnings");

	if (!outcome)
		return false;
	query->fault = !is_done(outcome);
	if (query->fault)
		query_summarise(query, "Not done: %s.", text_in(outcome, "error"));
	query_set(query, "done", json_boolean(!query->fault));
	copy_member(query, outcome, "left");
	if (json_array_size(warnings))
		query_set(query, "warning", json_incref(json_array_get(warnings, 0)));
	if (json_array_size(warnings) > 1)
		copy_member(query, outcome, "warnings");
	json_decref(outcome);
	return true;
}
