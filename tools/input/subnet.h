/* What ibsmquery reasons about: a fabric, from a running manager, a snapshot or a capture. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "sm/base/text.h"
#include "sm/config/config.h"
#include "sm/intent/jobs.h"
#include "sm/protocol/buffer.h"
#include "sm/protocol/snapshot.h"
#include "tools/input/policy.h"

enum {
	INPUT_SIZE_LIMIT = 512 << 20,
	CAPTURE_SIZE_LIMIT = 128 << 20,
	TABLES_SIZE_LIMIT = 2047 << 20, /* for each file */
	MAX_SWITCHES = 10000,
};

/* For the nodes that a hand-written file gives none. No vendor has this prefix. */
#define MADE_UP_GUIDS UINT64_C(0x0200000000000000)

struct subnet {
	struct fabric fabric; /* the counters' clock stands at 0 */
	bool is_capture; /* then each PortInfo has only the few fields that the capture shows */
	enum route_engine engine;
	struct router *router; /* NULL until something has been planned */

	/* Only a manager knows the rest. */
	json_t *status, *events;
	struct partition *partitions;
	struct stated_policy policy;
	struct group_record *groups;
	struct member_record *members;
	struct declared_job *jobs;
	struct cabling_plan plan; /* that it watches; without cables if there is none */
	size_t partition_count, group_count, member_count, job_count;
	bool tables_changed; /* while they were being fetched */
};

void subnet_init(struct subnet *subnet);
void subnet_free(struct subnet *subnet);

/* The readers trust nothing. `name` is for messages. After a failure, only free the subnet. */

/* A snapshot or a capture, into an empty subnet. */
bool subnet_read(struct subnet *subnet, const char *name, const char *bytes, size_t size,
		 struct problem *problem);

/* Adds the sections that it holds. */
bool snapshot_read(struct subnet *subnet, const char *name, const char *bytes, size_t size,
		   struct problem *problem);

/* ibnetdiscover's or iblinkinfo's output. No port gets a LID yet, and no switch a table. */
bool capture_read(struct fabric *fabric, const char *name, const char *bytes, size_t size,
		  struct problem *problem);

/* The output of dump_fts or ibroute, or a dump of OpenSM's. Replaces the tables that it has. */
bool tables_read(struct fabric *fabric, const char *path, struct problem *problem);

/* Gives the port those LIDs if it has none, and if they are valid and free. */
bool port_take_lid(struct fabric *fabric, struct port *port, unsigned int lid, unsigned int lmc);

/* Members of a status or an event, which a file may lack: then they are "" and 0. */
const char *text_in(const json_t *object, const char *key);
double number_in(const json_t *object, const char *key);
time_t time_in(const json_t *object, const char *key); /* also 0 if it is no plausible date */

/* Of the manager that was asked; it is among those that are counted, too. */
bool is_master(const struct subnet *subnet);
size_t managers_in_state(const struct subnet *subnet, const char *state);

/* One that has handed over shows as inactive, but still takes over from a dead master. */
size_t standby_count(const struct subnet *subnet);

static inline enum route_engine engine_named(const char *name)
{
	return strcmp(name, "minhop") ? ROUTE_UPDN : ROUTE_MINHOP;
}

static inline bool is_made_up(uint64_t guid)
{
	return guid >> 32 == MADE_UP_GUIDS >> 32;
}

static inline bool has_link(const struct port *port)
{
	return port->peer && port->node->present && port->peer->node->present;
}

/* The switch at the far end, if it is another switch; or NULL. */
static inline struct node *neighbour_switch(const struct port *port)
{
	const struct port *far = far_end(port);

	return far && far->node != port->node && is_switch(far->node) ? far->node : NULL;
}
