/* What the manager asks of the program that runs it: ibsmd, or the model in the tests. */
#pragma once

#include "mad/wire.h"

struct event;

struct sm_platform {
	void *context;
	uint64_t wall_clock_offset; /* added to `now`, gives microseconds since 1970 */

	/* As umad_send, by the agent of the MAD's class. False if the port refuses it at once. */
	bool (*send)(void *context, const struct packet *packet, int timeout_ms, int retries);
	void (*log)(void *context, const struct event *event);

	/* Asks for sm_compute, on any thread, and then sm_computed. One at a time. */
	void (*compute)(void *context);

	/* Asks to store these bytes and free them, and then for sm_saved. One at a time. */
	void (*save)(void *context, char *bytes, size_t size);

	/* Of the open port. Other managers ask for our SMInfo before we have read that port. */
	uint64_t port_guid;

	/* Asks to read the configuration again, and then for sm_loaded. One at a time. */
	void (*load)(void *context);

	/* Asks for sm_review, on any thread, and then sm_reviewed. It runs beside `compute`. */
	void (*review)(void *context);
};
