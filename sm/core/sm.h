/*
 * The manager's core as its host sees it. The core is handed MADs and the time, and hands back
 * MADs, jobs and its next deadline. It opens nothing, reads no clock and has no globals.
 * Call it from one thread, and never from inside one of its callbacks.
 */
#pragma once

#include "mad/wire.h"
#include "sm/config/config.h"
#include "sm/core/events.h"
#include "sm/core/stored.h"

struct sm;

struct sm_host {
	void *context;
	uint64_t wall_clock_offset; /* added to `now`, gives microseconds since 1970 */

	/* As umad_send, by the agent of the MAD's class. False if the port refuses it at once. */
	bool (*send)(void *context, const struct packet *packet, int timeout_ms, int retries);
	void (*log)(void *context, const struct event *event);

	/* Asks for sm_compute, on any thread, and then sm_computed. One at a time. */
	void (*compute)(void *context);

	/* Asks to store these bytes and free them, and then for sm_saved. One at a time. */
	void (*save)(void *context, char *bytes, size_t size);

	/* Of the port that is open. Other managers ask for it before the core has read that port.
	 */
	uint64_t port_guid;
};

/* Takes over `config` and the contents of `stored`. Nothing is sent before the first sm_run. */
struct sm *sm_create(const struct sm_host *host, struct config *config, struct stored *stored,
		     uint64_t now);
void sm_destroy(struct sm *sm);

void sm_receive(struct sm *sm, const struct packet *packet, uint64_t now);

/* Does a bounded amount of work, and says when to call again. Call it after any other call too. */
uint64_t sm_run(struct sm *sm, uint64_t now);

void sm_compute(struct sm *sm);
void sm_computed(struct sm *sm);

/* `failure` is NULL if the bytes are safely stored. */
void sm_saved(struct sm *sm, const char *failure);

/* Takes over `config`, and brings the fabric into line with it. */
void sm_reconfigure(struct sm *sm, struct config *config);

/* Begins a clean stop: hands over if there is a standby, and saves. Run until sm_has_stopped. */
void sm_stop(struct sm *sm);
bool sm_has_stopped(const struct sm *sm);

enum condition {
	CONDITION_NO_LINK,
	CONDITION_DISCOVERING,
	CONDITION_STANDBY, /* or holding back for a second master */
	CONDITION_SWEEPING, /* master, with a round under way */
	CONDITION_UP, /* every port with a link is Active and every LID reachable */
	CONDITION_DEGRADED, /* up, but for the silent nodes and faulty ports */
	CONDITION_REHEARSED, /* a dry run has ended */
	CONDITION_UNSUPPORTED, /* the fabric has planes, and is left alone */
};

enum condition sm_condition(const struct sm *sm);
const char *condition_name(enum condition condition);

/* One line on how things stand, with the progress of a round. */
void sm_status_line(const struct sm *sm, char *line, size_t size);

/* The operator's commands. */

bool sm_reroute(struct sm *sm, struct problem *problem);
bool sm_hand_over(struct sm *sm, struct problem *problem);

/* Moves routes off a switch's link, or back; port 0 means the whole switch. */
bool sm_drain(struct sm *sm, uint64_t node_guid, uint8_t port, bool drained,
	      struct problem *problem);

/* Accepts that a node and its lost cables are gone for good; GUID 0 means all that are gone. */
bool sm_forget(struct sm *sm, uint64_t node_guid, struct problem *problem);
