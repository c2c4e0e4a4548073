/* job and jobs: declares a job's flows to the manager, and lists what it has been told. */
#include "sm/protocol/protocol.h"
#include "tools/analysis/naming.h"
#include "tools/collective.h"
#include "tools/commands/commands.h"
#include "tools/input/client.h"
#include "tools/input/pairs.h"
#include "tools/outcome.h"

static void add_rank(json_t *ports, const struct collective *job, uint32_t rank)
{
	json_array_append_new(ports, guid_json(port_of_rank(job, rank)->guid));
}

static bool list_hosts(struct query *query, bool all_to_all, json_t *ports)
{
	struct collective job = { 0 };
	bool chosen = query_load(query, TOPOLOGY) && choose_ranks(query, &job);
	uint32_t *to = chosen ? ring_successors(&job) : NULL;

	for (uint32_t rank = 0; chosen && rank < job.count; rank++) {
		if (all_to_all || to[rank] != rank)
			add_rank(ports, &job, rank);
		if (!all_to_all && to[rank] != rank)
			add_rank(ports, &job, to[rank]);
	}
	free(to);
	collective_free(&job);
	return chosen;
}

static json_t *shares_row(const char *key, const char *value, const json_t *shares)
{
	return json_pack("{ss so so}", key, value, "share",
			 json_is_object(shares) ? rounded_json(number_in(shares, "share"))
						: json_null(),
			 "mean_flow_share",
			 json_is_object(shares) ? rounded_json(number_in(shares, "mean_flow_share"))
						: json_null());
}

static bool tell_addition(struct query *query, json_t *outcome)
{
	const json_t *before = json_object_get(outcome, "before"),
		     *after = json_object_get(outcome, "after");
	size_t flows = (size_t)number_in(outcome, "flows");

	query_summarise(query, "Job %s has routes for its %zu flow%s.", text_in(outcome, "name"),
			flows, plural(flows));
	copy_member(query, outcome, "name");
	copy_member(query, outcome, "flows");
	copy_member(query, outcome, "blocks");
	if (after)
		query_set(query, "bandwidth",
			  json_pack("[oo]", shares_row("routes", "before", before),
				    shares_row("routes", "after", after)));
	return tell(query, outcome);
}

static bool add(struct query *query, const char *name)
{
	bool all_to_all = query->pattern && !strcmp(query->pattern, "all-to-all");
	double seconds = 0;

	if (!query->hosts == !query->pairs || (query->pairs && query->pattern))
		return WRONG_CALL(query, "give either --hosts, perhaps with --pattern, or --pairs");
	if (query->pattern && !all_to_all && strcmp(query->pattern, "ring") != 0)
		return WRONG_CALL(query, "a job's --pattern is ring or all-to-all, not %s",
				  query->pattern);
	if (query->expires &&
	    (!text_age(query->expires, &seconds) || seconds < 1 || seconds > INT32_MAX))
		return WRONG_CALL(query, "--expires takes an age like 90s, 10m, 2h or 1d");
	json_t *ports = json_array();

	if (!query_find_manager(query) || !(query->pairs ? pairs_read(query, query->pairs, ports)
							 : list_hosts(query, all_to_all, ports))) {
		json_decref(ports);
		return false;
	}
	return tell_addition(
		query, carry_out(query, json_pack("{ss s{ss so sb si}}", "request", "job-add",
						  "job", "name", name, "ports", ports, "all_to_all",
						  all_to_all, "seconds", (int)seconds)));
}

static bool remove_job(struct query *query, const char *name)
{
	if (!query_find_manager(query))
		return false;
	json_t *outcome = carry_out(
		query, json_pack("{ss s{ss}}", "request", "job-remove", "job", "name", name));

	if (json_is_true(json_object_get(outcome, "existed")))
		query_summarise(query, "Job %s is removed, and its routes are restored.", name);
	else
		query_summarise(query, "There is no job %s, so nothing changed.", name);
	copy_member(query, outcome, "existed");
	copy_member(query, outcome, "blocks");
	return tell(query, outcome);
}

bool run_job(struct query *query)
{
	const char *verb = query_argument(query);
	char *name = query->arguments.items[1];

	text_clean(name, strlen(name) + 1, name, strlen(name));
	if (!strcmp(verb, "add"))
		return add(query, name);
	if (!strcmp(verb, "remove") && !query->hosts && !query->pairs && !query->pattern &&
	    !query->expires)
		return remove_job(query, name);
	return WRONG_CALL(query, "usage: ibsmquery job %s", query->command->usage);
}

bool run_jobs(struct query *query)
{
	json_t *answer = NULL, *job;
	size_t index;
	bool answered = query_find_manager(query) &&
			client_ask(query->socket, json_pack("{ss}", "request", "jobs"), &answer,
				   &query->problem);
	json_t *rows = query_list(query, "jobs");

	json_array_foreach(json_object_get(answer, "jobs"), index, job) {
		json_t *row = shares_row("name", text_in(job, "name"), json_object_get(job, "now"));

		json_object_set(row, "flows", json_object_get(job, "flows"));
		json_object_set(row, "expires", json_object_get(job, "expires"));
		json_array_append_new(rows, row);
	}
	json_decref(answer);
	return answered;
}
