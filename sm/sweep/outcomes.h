/* Follows each command until the switches, the disk and the standbys have it, or have failed to. */
#pragma once

#include <jansson.h>

#include "sm/sweep/sm.h"

enum command {
	COMMAND_DRAIN,
	COMMAND_UNDRAIN,
	COMMAND_DISABLE,
	COMMAND_ENABLE,
	COMMAND_RESET,
	COMMAND_REROUTE,
	COMMAND_RELOAD,
	COMMAND_PREVIEW, /* a reload as a dry run */
	COMMAND_RESWEEP,
	COMMAND_READ_PKEYS,
	COMMAND_TENANT,
	COMMAND_JOB,
	COMMAND_HANDOVER,
	COMMAND_RECORD, /* it changes only the intent */
};

enum phase {
	PHASE_ENDED,
	PHASE_QUEUED, /* for the next reading of the configuration */
	PHASE_LOADING,
	PHASE_WRITING,
	PHASE_STORING,
};

struct outcome {
	uint64_t number;
	enum command command;
	enum phase phase;
	struct awaited_place {
		struct port_place place;
		uint32_t link_losses; /* before the command, like the next */
		bool was_inactive;
	} * places; /* that it takes out of service, or brings back */
	size_t place_count;
	uint64_t *port_guids; /* whose P_Keys a tenant's change concerns; freed once they are judged
			       */
	size_t port_count;

	uint64_t phase_began, judged_at; /* the second is NEVER until a sweep has been judged */
	uint64_t serial; /* of the intent, with the command in it */
	uint64_t configured_before, events_before, blocks_before, differences_before;
	bool is_swept; /* a sweep that began to write after the command has ended */

	json_t *acceptance; /* of a reload, once the files are read: the first answer to its request
			     */
	json_t *result; /* grows until the end; see docs/formats.md */
};

static inline bool reads_back(const struct outcome *outcome)
{
	return outcome->command == COMMAND_RESWEEP || outcome->command == COMMAND_READ_PKEYS;
}

enum { OUTCOMES_KEPT = 256 };

struct outcomes {
	struct outcome list[OUTCOMES_KEPT]; /* a ring, by number */
	uint64_t last_number, first_open;
	uint64_t progress; /* rises whenever one leaves a phase */
};

/* For a command that has been accepted. Its change must be in the intent already. */
struct outcome *outcome_open(struct sm *sm, enum command command);

/* The configuration has been read, and the rest follows. */
void outcome_enter(struct sm *sm, struct outcome *outcome, enum phase phase);

/* Ends it in failure. */
PRINTF_LIKE(3) void outcome_fail(struct sm *sm, struct outcome *outcome, const char *format, ...);

/* Adds a line to one of the result's lists. */
PRINTF_LIKE(3) void outcome_add(struct outcome *outcome, const char *list, const char *format, ...);

/* NULL if there has been none with that number, or it is too old. */
struct outcome *outcome_find(struct outcomes *outcomes, uint64_t number);

/* A sweep has run to its end as master. */
void outcomes_note_sweep(struct sm *sm);

uint64_t outcomes_run(struct sm *sm);
void outcomes_free(struct outcomes *outcomes);

/* unfinished.c: lists as "left" what the fabric has not acknowledged of the command. */
size_t list_unfinished(const struct sm *sm, struct outcome *outcome);
