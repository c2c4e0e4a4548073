/* Answers the requests of the control socket, as bytes in and bytes out. */
#include "sm/control/request.h"

#include "sm/base/memory.h"
#include "sm/control/jobs.h"
#include "sm/control/ports.h"
#include "sm/control/tenants.h"
#include "sm/sweep/status.h"

enum { EVENTS_PER_PIECE = 64 };

struct control_request {
	struct sm *sm;
	struct reply *reply;
	json_t *answer;
	struct problem problem;
	struct caller caller;

	/* The arguments; 0 where absent. */
	const char *name, *user, *reason;
	uint64_t node;
	json_int_t port, command;
	int follow, dry_run, undo;
	unsigned int sections;
	json_t *partition, *job, *places;
};

static bool send_status(struct control_request *request)
{
	json_object_set_new(request->answer, "status", status_json(request->sm));
	return true;
}

static bool send_events(struct control_request *request)
{
	request->reply->then = request->follow ? THEN_FOLLOW : THEN_EVENTS;
	return true;
}

static bool send_snapshot(struct control_request *request)
{
	request->reply->then = THEN_SNAPSHOT;
	return true;
}

static bool reroute(struct control_request *request)
{
	return sm_reroute(request->sm, &request->problem);
}

static bool hand_over(struct control_request *request)
{
	return (request->undo ? sm_undo_handover : sm_hand_over)(request->sm, &request->problem);
}

static bool resweep(struct control_request *request)
{
	return sm_resweep(request->sm, &request->problem);
}

static bool command_ports(struct control_request *request)
{
	static const char *const verbs[] = {
		[VERB_DRAIN] = "drain",     [VERB_UNDRAIN] = "undrain",
		[VERB_DISABLE] = "disable", [VERB_ENABLE] = "enable",
		[VERB_RESET] = "reset",     [VERB_ACKNOWLEDGE] = "acknowledge",
	};
	struct port_request ports = { .place = { request->node, request->port },
				      .places = request->places,
				      .user = request->user,
				      .reason = request->reason };

	while (strcmp(verbs[ports.verb], request->name) != 0)
		ports.verb++;
	return port_request(request->sm, &ports, request->caller, &request->problem);
}

static bool forget(struct control_request *request)
{
	return sm_forget(request->sm, request->node, &request->problem);
}

static bool read_pkeys(struct control_request *request)
{
	return sm_read_pkeys(request->sm, &request->problem);
}

static bool add_to_partition(struct control_request *request)
{
	return tenant_request(request->sm, request->partition, true, request->caller,
			      &request->problem);
}

static bool remove_from_partition(struct control_request *request)
{
	return tenant_request(request->sm, request->partition, false, request->caller,
			      &request->problem);
}

static bool add_job(struct control_request *request)
{
	return job_request(request->sm, request->job, true, &request->problem);
}

static bool remove_job(struct control_request *request)
{
	return job_request(request->sm, request->job, false, &request->problem);
}

static bool send_jobs(struct control_request *request)
{
	return !json_object_set_new(request->answer, "jobs",
				    sm_jobs(request->sm, &request->problem));
}

static bool reload(struct control_request *request)
{
	sm_reload(request->sm, request->dry_run);
	request->reply->then = THEN_ACCEPTANCE;
	request->reply->command = sm_last_command(request->sm);
	return true;
}

static bool await(struct control_request *request)
{
	request->reply->then = THEN_OUTCOME;
	request->reply->command = request->command;
	return true;
}

static const struct handler {
	const char *name;
	bool changes; /* and so is only for a trusted client */
	bool (*run)(struct control_request *request);
} handlers[] = {
	{ "status", false, send_status },
	{ "events", false, send_events },
	{ "snapshot", false, send_snapshot },
	{ "reroute", true, reroute },
	{ "handover", true, hand_over },
	{ "drain", true, command_ports },
	{ "undrain", true, command_ports },
	{ "disable", true, command_ports },
	{ "enable", true, command_ports },
	{ "reset", true, command_ports },
	{ "acknowledge", true, command_ports },
	{ "forget", true, forget },
	{ "reload", true, reload },
	{ "resweep", true, resweep },
	{ "await", true, await },
	{ "job-add", true, add_job },
	{ "job-remove", true, remove_job },
	{ "jobs", false, send_jobs },
	{ "read-pkeys", true, read_pkeys },
	{ "partition-add", true, add_to_partition },
	{ "partition-remove", true, remove_from_partition },
};

static bool read_sections(struct control_request *request, const json_t *names)
{
	request->sections = names ? 0 : ALL_SECTIONS;
	if (names && !json_is_array(names))
		return fail(&request->problem, "\"sections\" must be a list of names");
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		enum section section = name ? section_named(name) : SECTION_COUNT;

		if (section == SECTION_COUNT)
			return fail(&request->problem, "no section is called %s",
				    name ? name : "that");
		request->sections |= 1U << section;
	}
	return true;
}

/* Unknown keys are refused: a misspelt "node" must not turn into "forget everything". */
static bool read_arguments(struct control_request *request, json_t *object)
{
	json_int_t version = 0;
	const char *node = NULL;
	json_t *sections = NULL;
	json_error_t error;

	if (!json_unpack(object, "{sI}", "version", &version) && version != PROTOCOL_VERSION)
		return fail(&request->problem, "ibsmd " IBSM_VERSION " speaks only protocol %d",
			    PROTOCOL_VERSION);
	if (json_unpack_ex(object, &error, JSON_STRICT,
			   "{sI ss s?s s?I s?b s?o s?b s?b s?I s?o s?o s?o s?s s?s}", "version",
			   &version, "request", &request->name, "node", &node, "port",
			   &request->port, "follow", &request->follow, "sections", &sections,
			   "dry_run", &request->dry_run, "undo", &request->undo, "command",
			   &request->command, "partition", &request->partition, "job",
			   &request->job, "places", &request->places, "user", &request->user,
			   "reason", &request->reason))
		return fail(&request->problem, "bad request: %s", error.text);
	/* Any other request would be carried out in earnest. */
	if ((request->dry_run && strcmp(request->name, "reload") != 0) ||
	    (request->undo && strcmp(request->name, "handover") != 0))
		return fail(&request->problem,
			    "bad request: only reload has a dry_run, and only handover an undo");
	if (request->places && !strcmp(request->name, "forget"))
		return fail(&request->problem, "bad request: forget takes one \"node\"");
	if (node && (!text_number(node, &request->node) || !request->node))
		return fail(&request->problem, "%s is not a GUID", node);
	if (request->port < 0 || request->port > MAX_PORTS)
		return fail(&request->problem, "ports are numbered from 0 to %d", MAX_PORTS);
	return read_sections(request, sections);
}

static bool carry_out(struct control_request *request)
{
	for (size_t i = 0; i < COUNT(handlers); i++) {
		if (strcmp(request->name, handlers[i].name) != 0)
			continue;
		if (handlers[i].changes && !request->caller.trusted)
			return fail(&request->problem, "only root or ibsmd's own user may %s",
				    request->name);
		return handlers[i].run(request);
	}
	return fail(&request->problem, "there is no request called %s", request->name);
}

static bool serve_request(struct control_request *request, const char *text, size_t size)
{
	json_error_t error;

	if (size >= request_size_limit(request->caller))
		return fail(&request->problem, "a request must be under %zu bytes",
			    request_size_limit(request->caller));
	json_t *object = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);

	if (!object)
		return fail(&request->problem, "bad request: %s", error.text);
	bool done = read_arguments(request, object) && carry_out(request);

	json_decref(object);
	return done;
}

/* A client can tell whether the request might succeed for another user, elsewhere or later. */
static void add_refusal(struct control_request *request)
{
	struct label master;

	json_object_set_new(request->answer, "error", json_string(request->problem.text));
	if (!request->caller.trusted)
		json_object_set_new(request->answer, "owner", json_false());
	if (!sm_is_in_charge(request->sm, &master))
		json_object_update_new(request->answer,
				       json_pack("{sb ss?}", "in_charge", false, "master",
						 *master.text ? master.text : NULL));
}

void reply_begin(struct reply *reply, struct sm *sm, struct caller caller, const char *text,
		 size_t size)
{
	struct control_request request = {
		.sm = sm, .reply = reply, .answer = json_object(), .caller = caller
	};
	uint64_t last_command = sm_last_command(sm);

	*reply = (struct reply){ 0 };
	bool done = serve_request(&request, text, size);

	if (reply->then >= THEN_ACCEPTANCE) {
		json_decref(request.answer);
		return;
	}
	if (sm_last_command(sm) != last_command)
		json_object_set_new(request.answer, "command", json_integer(sm_last_command(sm)));
	json_object_set_new(request.answer, "ok", json_boolean(done));
	if (!done)
		add_refusal(&request);
	buffer_add_json(&reply->piece, request.answer);
	if (reply->then == THEN_SNAPSHOT)
		snapshot_begin(&reply->snapshot, sm, request.sections, request.node, &reply->piece);
}

/* A follower that falls behind the history sees a gap in the serials. */
static void add_events(struct reply *reply, const struct history *history)
{
	const struct event *event;

	for (int i = 0; i < EVENTS_PER_PIECE && (event = history_after(history, reply->last_event));
	     i++) {
		buffer_add_json(&reply->piece, event_json(event));
		reply->last_event = event->serial;
	}
}

static void add_late_answer(struct reply *reply, struct sm *sm)
{
	json_t *answer =
		(reply->then == THEN_OUTCOME ? sm_outcome : sm_acceptance)(sm, reply->command);

	if (!answer)
		return;
	json_object_set_new(answer, "command", json_integer(reply->command));
	buffer_add_json(&reply->piece, answer);
	reply->then = THEN_NOTHING;
}

bool reply_continue(struct reply *reply, struct sm *sm)
{
	buffer_free(&reply->piece);
	if (reply->then == THEN_NOTHING)
		return false;
	if (reply->then >= THEN_ACCEPTANCE)
		add_late_answer(reply, sm);
	else if (reply->then != THEN_SNAPSHOT)
		add_events(reply, &sm_context(sm)->history);
	else if (!snapshot_continue(&reply->snapshot, sm, &reply->piece))
		reply->then = THEN_NOTHING;
	return reply->piece.size || reply->then >= THEN_FOLLOW;
}

void reply_free(struct reply *reply)
{
	buffer_free(&reply->piece);
	snapshot_writer_free(&reply->snapshot);
}
