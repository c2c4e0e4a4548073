/* Gives the router the jobs' flows, and carries out the commands that change them. */
#include "sm/sweep/jobs.h"

#include <ctype.h>

#include "sm/base/memory.h"
#include "sm/intent/words.h"
#include "sm/sweep/conductor.h"

#define NOT_PLANNED UINT32_MAX

void jobs_free(struct jobs *jobs)
{
	for (size_t i = 0; i < jobs->count; i++)
		free(jobs->list[i].ports);
	free(jobs->list);
	*jobs = (struct jobs){ 0 };
}

static bool is_read_from(const struct declared_job *job, const struct record *record)
{
	return !memcmp(&job->stamp, &record->stamp, sizeof(job->stamp)) &&
	       !strcasecmp(job->name, scan_key(record).rest);
}

/* A record that changes goes to the end of the intent's list, so the others keep their order. */
void jobs_follow_intent(struct sm *sm)
{
	struct jobs old = sm->jobs, *jobs = &sm->jobs;
	size_t next = 0;

	*jobs = (struct jobs){ 0 };
	FOR_EACH_RECORD(record, sm->context->intent, RECORD_JOB) {
		size_t at = next;

		if (jobs->count == MOST_JOBS || jobs->flow_count > MOST_FLOWS)
			break;
		while (at < old.count && !is_read_from(&old.list[at], record))
			at++;
		struct declared_job *job = APPEND(jobs->list, jobs->count);

		if (at < old.count) {
			*job = old.list[at];
			old.list[at].ports = NULL;
			next = at + 1;
		} else {
			*job = job_read(record->value);
			job->stamp = record->stamp;
			job->index = NOT_PLANNED;
			job->is_new = !is_taking_over(sm->election);
		}
		jobs->flow_count += flows_among(job->port_count, job->all_to_all);
	}
	jobs_free(&old);
}

static void look_up_lid(const struct sm *sm, struct job_port *port)
{
	const struct guid2lid *lids = &sm->context->stored.lids;

	if (!port->lid || lids->owner[port->lid] != port->guid ||
	    lids->owner[port->lid - 1] == port->guid)
		port->lid = guid2lid_find(lids, port->guid);
}

static void add_flow(struct route_graph *graph, const struct declared_job *job, size_t from,
		     size_t to)
{
	graph->flows[graph->flow_count++] = (struct route_flow){
		job->ports[from].lid, job->ports[to].lid, job->index,
		job->all_to_all ? job->port_count - 1 : job->ports[from].fan_out, job->is_new
	};
}

void jobs_add_flows(struct sm *sm, struct route_graph *graph)
{
	ALLOCATE(graph->flows, sm->jobs.flow_count);
	for (size_t index = 0; index < sm->jobs.count; index++) {
		struct declared_job *job = &sm->jobs.list[index];

		job->index = graph->job_count++;
		for (size_t i = 0; i < job->port_count; i++)
			look_up_lid(sm, &job->ports[i]);
		for (size_t i = 0; !job->all_to_all && i + 1 < job->port_count; i += 2)
			add_flow(graph, job, i, i + 1);
		for (size_t from = 0; job->all_to_all && from < job->port_count; from++)
			for (size_t to = 0; to < job->port_count; to++)
				if (to != from)
					add_flow(graph, job, from, to);
	}
}

void jobs_note_plan(struct sm *sm)
{
	for (size_t i = 0; i < sm->jobs.count; i++) {
		struct declared_job *job = &sm->jobs.list[i];

		if (job->index == NOT_PLANNED)
			continue;
		const struct route_job_figures *figures =
			plan_job_figures(sm->planning.plan, job->index);

		job->figures.after = figures->after;
		job->figures.before = job->is_new ? figures->before : job->figures.before;
		job->is_new = false;
	}
}

static const struct declared_job *job_named(const struct sm *sm, const char *name)
{
	for (size_t i = 0; i < sm->jobs.count; i++)
		if (!strcasecmp(sm->jobs.list[i].name, name))
			return &sm->jobs.list[i];
	return NULL;
}

static json_t *shares_json(struct route_shares shares)
{
	return json_pack("{sf sf}", "share", shares.slowest, "mean_flow_share", shares.mean);
}

void jobs_complete_outcome(const struct sm *sm, struct outcome *outcome)
{
	const struct declared_job *job =
		job_named(sm, json_string_value(json_object_get(outcome->result, "name")));

	if (job && !job->is_new)
		json_object_update_new(
			outcome->result,
			json_pack("{sI so so}", "flows",
				  (json_int_t)flows_among(job->port_count, job->all_to_all),
				  "before", shares_json(job->figures.before), "after",
				  shares_json(job->figures.after)));
}

json_t *sm_jobs(const struct sm *sm, struct problem *problem)
{
	json_t *list = require_master(sm, problem) ? json_array() : NULL;

	for (size_t i = 0; list && i < sm->jobs.count; i++) {
		const struct declared_job *job = &sm->jobs.list[i];

		json_array_append_new(
			list,
			json_pack("{ss sI so so}", "name", job->name, "flows",
				  (json_int_t)flows_among(job->port_count, job->all_to_all), "now",
				  job->is_new ? json_null() : shares_json(job->figures.after),
				  "expires",
				  job->expires_at ? json_real((double)job->expires_at / SECONDS)
						  : json_null()));
	}
	return list;
}

static void put_in_force(struct sm *sm, const char *cause)
{
	jobs_follow_intent(sm);
	change_note_because(sm->context, CHANGE_JOBS, cause);
}

static void open_outcome(struct sm *sm, const char *name, bool existed)
{
	json_object_update_new(outcome_open(sm, COMMAND_JOB)->result,
			       json_pack("{ss sb}", "name", name, "existed", existed));
}

static bool check_job(const struct sm *sm, const struct job_request *request,
		      struct problem *problem)
{
	const struct declared_job *old = job_named(sm, request->name);
	size_t flows = flows_among(request->count, request->all_to_all);

	if (request->count < 2 || (!request->all_to_all && request->count % 2))
		return fail(problem, "a job needs a sender and a receiver for each flow");
	if (flows > MOST_JOB_FLOWS)
		return fail(problem, "a job has at most %d flows, and this has %zu", MOST_JOB_FLOWS,
			    flows);
	if (sm->jobs.flow_count + flows -
		    (old ? flows_among(old->port_count, old->all_to_all) : 0) >
	    MOST_FLOWS)
		return fail(problem, "all jobs together have at most %d flows", MOST_FLOWS);
	if ((!old && sm->jobs.count == MOST_JOBS) || !intent_has_room(sm->context->intent))
		return fail(problem, "there are %zu jobs, and no room for more", sm->jobs.count);
	for (size_t i = 0; i < request->count; i++) {
		const struct port *port = fabric_port(sm->fabric, request->guids[i]);

		if (!port || !is_host(port->node))
			return fail(problem, "no host has a port with the GUID " GUID_WORD,
				    request->guids[i]);
	}
	return sm->planning.is_orderly ||
	       fail(problem,
		    "another manager's tables are in force, in which no route can safely be moved; run `ibsmquery reroute` first");
}

static bool check_name(const char *name, struct problem *problem)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr("_-.+", name[length])))
		length++;
	return (length && length < JOB_NAME_SIZE && !name[length]) ||
	       fail(problem,
		    "a job's name has up to %d letters, digits, '_', '-', '.' and '+', unlike \"%s\"",
		    JOB_NAME_SIZE - 1, name);
}

bool sm_add_job(struct sm *sm, const struct job_request *request, struct problem *problem)
{
	struct draft draft;

	if (!require_master(sm, problem) || !check_name(request->name, problem) ||
	    !check_job(sm, request, problem))
		return false;
	bool existed = job_named(sm, request->name);

	/* With a serial of its own, the record cannot be taken for the one that it replaces. */
	intent_own_serial(sm->context->intent);
	draft_begin(&draft);
	draft_text(&draft, request->name, JOB_NAME_SIZE);
	draft_number(&draft,
		     request->seconds ? wall_clock(sm->context) + request->seconds * SECONDS : 0);
	draft_number(&draft, request->all_to_all);
	for (size_t i = 0; i < request->count; i++)
		draft_guid(&draft, request->guids[i]);
	if (!draft_store(&draft, sm->context->intent, job_key(request->name).text))
		intent_affirm(sm->context->intent, job_key(request->name).text);
	report(sm->context, SEVERITY_INFO, EVENT_JOB, "choosing routes for the %zu flows of job %s",
	       flows_among(request->count, request->all_to_all), request->name);
	put_in_force(sm, "a job's start");
	open_outcome(sm, request->name, existed);
	return true;
}

bool sm_remove_job(struct sm *sm, const char *name, struct problem *problem)
{
	if (!require_master(sm, problem) || !check_name(name, problem))
		return false;
	bool existed = intent_remove(sm->context->intent, job_key(name).text, "");

	if (existed)
		report(sm->context, SEVERITY_INFO, EVENT_JOB, "restoring the routes of job %s",
		       name);
	put_in_force(sm, "a job's end");
	open_outcome(sm, name, existed);
	return true;
}

uint64_t jobs_run(struct sm *sm)
{
	uint64_t now = wall_clock(sm->context), next = NEVER;
	bool some_expired = false;

	if (is_taking_over(sm->election))
		return NEVER;
	if (needs_take(sm->context, NEED_JOBS_FOLLOWED))
		put_in_force(sm, "jobs from another manager");
	for (size_t i = 0; sweep_is_idle(sm) && i < sm->jobs.count; i++) {
		const struct declared_job *job = &sm->jobs.list[i];

		if (job->expires_at > now)
			next = sooner(next, sm->context->now +
						    sooner(job->expires_at - now, 3600 * SECONDS));
		if (!job->expires_at || job->expires_at > now ||
		    !intent_remove(sm->context->intent, job_key(job->name).text, ""))
			continue;
		report(sm->context, SEVERITY_INFO, EVENT_JOB,
		       "restoring the routes of job %s, which has expired", job->name);
		some_expired = true;
	}
	if (some_expired)
		put_in_force(sm, "a job's end");
	return next;
}
