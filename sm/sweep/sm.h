/*
 * The manager as its platform sees it: ibsmd, or the model in the tests. It is handed MADs and the
 * time, and hands back MADs, jobs and its next deadline. It opens nothing, reads no clock and has
 * no globals. Call it from one thread, and never from inside one of its callbacks.
 */
#pragma once

#include <jansson.h>

#include "sm/context/context.h"
#include "sm/intent/jobs.h"
#include "sm/protocol/protocol.h"

struct sm;

/* Takes over `config` and the contents of `stored`. Nothing is sent before the first sm_run. */
struct sm *sm_create(const struct sm_platform *platform, struct config *config,
		     struct stored *stored, uint64_t now);
void sm_destroy(struct sm *sm);

void sm_receive(struct sm *sm, const struct packet *packet, uint64_t now);

/* Does a bounded amount of work, and says when to call again. Call it after any other call too. */
uint64_t sm_run(struct sm *sm, uint64_t now);

void sm_compute(struct sm *sm);
void sm_computed(struct sm *sm);
void sm_review(struct sm *sm);
void sm_reviewed(struct sm *sm);

/* `failure` is NULL if the bytes are safely stored. */
void sm_saved(struct sm *sm, const char *failure);

/* Takes over `config`, and brings the fabric into line with it. */
void sm_reconfigure(struct sm *sm, struct config *config);

/* Ends the platform's `load`, and takes over `config`, which is NULL if the files have errors. */
void sm_loaded(struct sm *sm, struct config *config, const char *messages);

#define RELOAD_REFUSED "the configuration has errors, so the one in force stays"

/* It answers, but has long been unable to mend anything. */
bool sm_is_stuck(const struct sm *sm);

/* Begins a clean stop: hands over if there is a standby, and saves. Run until sm_has_stopped. */
void sm_stop(struct sm *sm);
bool sm_has_stopped(const struct sm *sm);

enum condition sm_condition(const struct sm *sm);

/* One line on how things stand, with the progress of a sweep. */
void sm_status_line(const struct sm *sm, char *line, size_t size);

bool sm_has_link(const struct sm *sm);
bool sm_knows_other_master(const struct sm *sm);

/* Whether commands may change the fabric now. If not, and another is master, `master` names it. */
bool sm_is_in_charge(const struct sm *sm, struct label *master);

/* For the platform's own lines in the log, and for what the control socket shows. */
struct context *sm_context(const struct sm *sm);
const struct policy *sm_policy(const struct sm *sm);
const struct sa *sm_sa(const struct sm *sm);

/*
 * The operator's commands. True means only that one is accepted. It then has the number that
 * sm_last_command gives, by which its outcome is found.
 */

bool sm_reroute(struct sm *sm, struct problem *problem);
bool sm_resweep(struct sm *sm, struct problem *problem);
bool sm_read_pkeys(struct sm *sm, struct problem *problem);
bool sm_hand_over(struct sm *sm, struct problem *problem);
bool sm_undo_handover(struct sm *sm, struct problem *problem);
void sm_reload(struct sm *sm, bool dry_run);

enum port_verb {
	VERB_DRAIN,
	VERB_UNDRAIN,
	VERB_DISABLE,
	VERB_ENABLE,
	VERB_RESET,
	VERB_ACKNOWLEDGE
};

/* Port 0 means the whole switch. */
struct port_place {
	uint64_t node_guid;
	uint8_t port;
};

struct port_command {
	enum port_verb verb;
	const struct port_place *places; /* to acknowledge none is to acknowledge all */
	size_t count;
	const char *who, *reason; /* either may be NULL */
};

/* It is accepted for all the places, or for none. */
bool sm_command_ports(struct sm *sm, const struct port_command *command, struct problem *problem);

/* Drains or undrains one place. */
static inline bool sm_drain(struct sm *sm, uint64_t node_guid, uint8_t port, bool drained,
			    struct problem *problem)
{
	const struct port_place place = { node_guid, port };

	return sm_command_ports(sm,
				&(struct port_command){ drained ? VERB_DRAIN : VERB_UNDRAIN, &place,
							1, NULL, NULL },
				problem);
}

/* Accepts that a node and its lost cables are gone for good; GUID 0 means all that are gone. */
bool sm_forget(struct sm *sm, uint64_t node_guid, struct problem *problem);

enum { NOT_GIVEN = -1 };

/* What `partition add` or `remove` was told. A tenant is found by its name, or else by its P_Key.
 */
struct tenant_change {
	const char *caller; /* for the log */
	const char *name; /* or NULL */
	uint16_t pkey; /* or 0 */
	const json_t *members; /* port GUIDs and host lists; NULL removes the whole tenant */
	bool limited, index0;
	int mtu, rate, sl, ipoib; /* as in struct tenant; those NOT_GIVEN stay as they are */
};

bool sm_add_to_tenant(struct sm *sm, const struct tenant_change *change, struct problem *problem);
bool sm_remove_from_tenant(struct sm *sm, const struct tenant_change *change,
			   struct problem *problem);

struct job_request {
	const char *name;
	uint64_t *
		guids; /* of ports: senders and receivers in turn, or with `all_to_all` each once */
	size_t count;
	bool all_to_all;
	uint32_t seconds; /* after which it expires; 0 for never */
};

/* A job of that name is replaced. */
bool sm_add_job(struct sm *sm, const struct job_request *request, struct problem *problem);
bool sm_remove_job(struct sm *sm, const char *name, struct problem *problem);

/* A new reference to a list, as in docs/formats.md; NULL unless this manager is in charge. */
json_t *sm_jobs(const struct sm *sm, struct problem *problem);

uint64_t sm_last_command(const struct sm *sm);

/*
 * New references, as in docs/formats.md; NULL while it is not yet known. The first says whether a
 * reload's files were taken, and the second how any command has ended.
 */
json_t *sm_acceptance(struct sm *sm, uint64_t command);
json_t *sm_outcome(struct sm *sm, uint64_t command);

/* Rises whenever one of those may have become known. */
uint64_t sm_command_progress(const struct sm *sm);
